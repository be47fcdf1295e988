"""The most probable continuation of a crack beyond its tip, by Viterbi search with a receding horizon."""

from dataclasses import dataclass

import numpy as np

from crackline.geometry.polylines import Floats, Integers, normalize_vectors
from crackline.tracing.sparse_probability import SparseProbability

STEP_PX = 2
"""Pitch of the search grid. A predicted hairline is 3 px wide."""
HORIZON_STEPS, ADVANCE_STEPS, LATERAL_STEPS = 32, 16, 20
HEADING_STEPS = 30
LATERAL_COST = 0.15
"""Per pixel of sideways movement, in the units of the score."""
PROBABILITY_FLOOR = 0.02
"""Added before taking logarithms, so that an occluded pixel has a finite cost."""


@dataclass
class RidgePath:
    """A path from a tip. A score is the sum, per pixel up to that point, of log(probability / neutral)."""

    points_xy: Floats
    scores: Floats
    start_index: int
    """The points before this index belong to the crack, and only give the initial heading."""


def advance_paths(paths: list[RidgePath], probability: SparseProbability, neutral_probability: float) -> None:
    """Append `ADVANCE_STEPS` points to each path: the start of its best continuation."""
    tips_xy = np.array([path.points_xy[-1] for path in paths])
    headings = normalize_vectors(tips_xy - [path.points_xy[-HEADING_STEPS:][0] for path in paths])
    forward_xy = np.arange(1, HORIZON_STEPS + 1)[:, None, None] * headings
    lateral_xy = np.arange(-LATERAL_STEPS, LATERAL_STEPS + 1)[:, None] * (headings[:, None, ::-1] * (1, -1))
    grid_xy = (tips_xy + STEP_PX * forward_xy)[:, :, None] + STEP_PX * lateral_xy
    table = np.log((np.arange(256) / 255 + PROBABILITY_FLOOR) / (neutral_probability + PROBABILITY_FLOOR))
    rewards = table[probability.sample_levels(grid_xy)]

    columns = _find_best_columns(rewards)[:ADVANCE_STEPS]
    cells = np.arange(ADVANCE_STEPS)[:, None], np.arange(len(paths)), columns
    gains = rewards[cells] - LATERAL_COST * np.abs(np.diff(columns, axis=0, prepend=LATERAL_STEPS))
    points_xy, scores = grid_xy[cells], STEP_PX * gains.cumsum(axis=0)
    for index, path in enumerate(paths):
        path.points_xy = np.concatenate([path.points_xy, points_xy[:, index]])
        path.scores = np.concatenate([path.scores, path.scores[-1] + scores[:, index]])


def _find_best_columns(rewards: Floats) -> Integers:
    """Maximize the sum of (step, path, column) `rewards`, from the centre, by at most one column a step."""
    step_count, path_count, column_count = rewards.shape
    totals = np.full((step_count + 1, path_count, column_count + 2), -np.inf)
    totals[0, :, 1 + column_count // 2] = 0
    for previous, current, reward in zip(totals[:-1], totals[1:], rewards, strict=True):
        sideways = np.maximum(previous[:, :-2], previous[:, 2:]) - LATERAL_COST
        current[:, 1:-1] = np.maximum(previous[:, 1:-1], sideways) + reward
    moves, rows = np.array([0, -1, 1]), np.arange(path_count)[:, None]
    columns = [totals[-1].argmax(axis=1)]
    for previous in totals[-2:0:-1]:
        origins = previous[rows, columns[-1][:, None] + moves] - LATERAL_COST * np.abs(moves)
        columns.append(columns[-1] + moves[origins.argmax(axis=1)])
    return np.array(columns[::-1]) - 1
