"""Crack geometries other than a single branching crack."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import Voronoi

from crackline.synthetic.canvas import Shape, sample_log_uniform, sample_noise_1d, sample_point
from crackline.synthetic.cracks import RenderedCrack, sample_crack_network, sample_crack_path


def sample_map_cracking(
    rng: Generator, shape: Shape, width_px: float, cell_px: float | None = None
) -> list[RenderedCrack]:
    """Sample the rough edges of Voronoi cells; by default the cells are 25 to 200 px."""
    cell_px = cell_px or sample_log_uniform(rng, max(25, 10 * width_px), 200)
    size_xy = np.array(shape[1::-1])
    grid = np.stack(np.meshgrid(*(np.arange(-2, side / cell_px + 3) for side in size_xy)), axis=-1).reshape(
        -1, 2
    )
    diagram = Voronoi((grid + rng.uniform(-0.45, 0.45, grid.shape)) * cell_px)
    roughness, grain_px, cracks = rng.uniform(0.05, 0.4), sample_log_uniform(rng, 2, 7), []
    for ridge in diagram.ridge_vertices:
        ends_xy = diagram.vertices[ridge]
        count = int(np.hypot(*(ends_xy[1] - ends_xy[0]))) + 2
        if (
            -1 in ridge
            or count > 4 * cell_px
            or (ends_xy.max(0) < 0).any()
            or (ends_xy.min(0) > size_xy).any()
        ):
            continue
        drift = np.cumsum(np.column_stack([sample_noise_1d(rng, count, grain_px) for _ in "xy"]), axis=0)
        points_xy = np.linspace(ends_xy[0], ends_xy[1], count) + roughness * (
            drift - np.linspace(drift[0], drift[-1], count)
        )
        width_noise = rng.normal(0, 0.15) + 0.2 * sample_noise_1d(rng, count, 2 * grain_px)
        cracks.append(RenderedCrack(points_xy, width_px * np.exp(width_noise)))
    return cracks


def sample_parallel_cracks(rng: Generator, shape: Shape, width_px: float) -> list[RenderedCrack]:
    """Sample two cracks that follow each other at a few pixels' distance."""
    first = sample_crack_network(rng, shape, width_px)[0]
    direction = first.points_xy[-1] - first.points_xy[0]
    normal = direction[::-1] * (1, -1) / (np.hypot(*direction) + 1e-9)
    jitter = np.column_stack([sample_noise_1d(rng, len(first.points_xy), 25) for _ in "xy"])
    offset = normal * (width_px + sample_log_uniform(rng, 3.5, 40)) + rng.uniform(0, 3) * jitter
    return [first, RenderedCrack(first.points_xy + offset, first.widths_px * rng.uniform(0.6, 1))]


def sample_straight_crack(rng: Generator, shape: Shape, width_px: float) -> list[RenderedCrack]:
    """Sample a nearly straight crack. Its irregular width distinguishes it from a joint."""
    heading, tortuosity = rng.uniform(0, 2 * np.pi), max(0, rng.uniform(-0.3, 0.5))
    grain_px = sample_log_uniform(rng, 2, 14) + 0.3 * width_px
    path_xy = sample_crack_path(
        rng, sample_point(rng, shape), heading, 2.2 * max(shape[:2]), grain_px, tortuosity=tortuosity
    )
    width_noise = sample_noise_1d(rng, len(path_xy), grain_px) + 0.5 * sample_noise_1d(rng, len(path_xy), 40)
    return [RenderedCrack(path_xy, width_px * np.exp(rng.uniform(0.18, 0.4) * width_noise))]
