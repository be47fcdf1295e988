"""Merging of polylines from several views of one plane, so that each stretch of a line is kept once.

Views are taken in order of priority. The stretches of a polyline that no earlier view has become segments,
and a polyline that runs from the end of one segment into another links the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from crackline.geometry.polylines import (
    Booleans,
    Floats,
    Integers,
    compute_arc_lengths,
    compute_norms,
    compute_tangents,
)

_MIN_COSINE = 0.5
"""Points on lines that cross more steeply are different points, however close."""
_MIN_RUN = 3.0
"""In tolerances. A shorter deviation is noise, and a segment's end reaches this far."""
_TANGENT_SPAN = 4
_FLANN_SINGLE_KD_TREE = 4


@dataclass(frozen=True, eq=False)
class Polyline:
    """One view's line in the common frame.

    Attributes:
        view: Polylines of one view are never merged with each other.
        points_xy: (N, 2).
        tolerances: (N,) how far the same point may lie in another view.
        closed_ends: Whether the first and the last point must remain the end of a chain.
        match_only: Whether it is only looked up, and adds no segment or link.
    """

    view: int
    points_xy: Floats
    tolerances: Floats
    closed_ends: tuple[bool, bool] = (False, False)
    match_only: bool = False


class Segment(NamedTuple):
    """A stretch of the polyline with index `polyline`; `points` index all polylines' concatenated points."""

    polyline: int
    points: Integers


@dataclass(frozen=True)
class MergeResult:
    """Per-point arrays follow the concatenation of all polylines' points.

    Attributes:
        chains: The merged lines, each as its segments in order and in the chain's direction.
        offsets: Where each polyline starts in the concatenation, and the total.
        owners: The point of a segment that stands for each point (itself, if it is kept), or -1.
    """

    chains: list[list[Segment]]
    offsets: Integers
    owners: Integers


def merge_polylines(polylines: Sequence[Polyline]) -> MergeResult:
    """Merge `polylines`, of which earlier ones take priority. Those of one view should be consecutive."""
    merger = _Merger(polylines)
    for _, batch in groupby(range(len(polylines)), key=lambda index: polylines[index].view):
        merger.add_batch(list(batch))
    return merger.collect_chains()


def get_chain_points(chain: Sequence[Segment]) -> Integers:
    """Return the point indices of a whole chain."""
    return np.concatenate([segment.points for segment in chain])


type _End = tuple[int, int]
"""A segment's index, and 0 for its first point or 1 for its last."""


@dataclass
class _Span:
    """A segment under construction: its first and last point, and the end that each is linked to."""

    polyline: int
    bounds: list[int]
    links: list[_End | None] = field(default_factory=lambda: [None, None])


class _Port(NamedTuple):
    """Where a polyline enters or leaves a segment, and the end that it is heading from or to."""

    segment: int
    side: int
    point: int


class _Merger:
    def __init__(self, polylines: Sequence[Polyline]) -> None:
        self.polylines = polylines
        self.offsets = np.cumsum([0, *(len(line.points_xy) for line in polylines)])
        self.points_xy = np.concatenate([np.empty((0, 2)), *(line.points_xy for line in polylines)])
        self.tolerances = np.concatenate([[], *(line.tolerances for line in polylines)])
        self.arcs = np.concatenate([[], *(compute_arc_lengths(line.points_xy) for line in polylines)])
        tangents = (compute_tangents(line.points_xy, _TANGENT_SPAN) for line in polylines)
        self.tangents = np.concatenate([np.empty((0, 2)), *tangents])
        self.owners = np.full(len(self.points_xy), -1)
        self.segment_indices = np.full(len(self.points_xy), -1)
        self.spans: list[_Span] = []
        self.far_ends: dict[_End, _End] = {}
        """The opposite end of the chain, for each end that can still be linked."""
        self.batch_points: list[Integers] = []
        self.batch_views = np.empty(len(polylines), np.int64)
        self.batch_boxes = np.empty((len(polylines), 2, 2))

    def add_batch(self, indices: list[int]) -> None:
        points = np.arange(self.offsets[indices[0]], self.offsets[indices[-1] + 1])
        view = self.polylines[indices[0]].view
        self._match_points(points, view)
        for index in indices:
            if not self.polylines[index].match_only:
                self._add_polyline(index)
        if len(kept := points[self.owners[points] == points]):
            self.batch_views[len(self.batch_points)] = view
            self.batch_boxes[len(self.batch_points)] = self._compute_box(kept)
            self.batch_points.append(kept)

    def collect_chains(self) -> MergeResult:
        chains: list[list[Segment]] = []
        visited = set()
        for index, span in enumerate(self.spans):
            if index in visited or None not in span.links:
                continue
            chain, end = [], (index, span.links.index(None))
            while True:
                current, side = self.spans[end[0]], end[1]
                visited.add(end[0])
                points = np.arange(current.bounds[0], current.bounds[1] + 1)
                chain.append(Segment(current.polyline, points[::-1] if side else points))
                if (following := current.links[1 - side]) is None:
                    break
                end = following
            chains.append(chain)
        return MergeResult(chains, self.offsets, self.owners)

    def _compute_box(self, points: Integers) -> Floats:
        margin = self.tolerances[points].max()
        return np.array(
            [self.points_xy[points].min(axis=0) - margin, self.points_xy[points].max(axis=0) + margin]
        )

    def _match_points(self, points: Integers, view: int) -> None:
        """Set the owner of each of `points` that lies along a kept point of another view."""
        (low, high), count = self._compute_box(points), len(self.batch_points)
        boxes = self.batch_boxes[:count]
        is_near = ((boxes[:, 0] < high) & (boxes[:, 1] > low)).all(axis=1) & (
            self.batch_views[:count] != view
        )
        if not is_near.any():
            return
        kept = np.concatenate([self.batch_points[index] for index in np.flatnonzero(is_near)])
        nearest = kept[_find_nearest(self.points_xy[kept] - low, self.points_xy[points] - low)]
        distances = compute_norms(self.points_xy[points] - self.points_xy[nearest])
        is_close = distances < np.maximum(self.tolerances[points], self.tolerances[nearest])
        is_parallel = np.abs((self.tangents[points] * self.tangents[nearest]).sum(axis=1)) > _MIN_COSINE
        self.owners[points] = np.where(is_close & is_parallel, nearest, -1)

    def _add_polyline(self, index: int) -> None:
        points = np.arange(self.offsets[index], self.offsets[index + 1])
        matched = points[self.owners[points] >= 0]
        if not len(matched):
            self._add_segment(index, points)
            return
        tolerances = np.maximum(self.tolerances[matched], self.tolerances[self.owners[matched]])
        reach = _MIN_RUN * float(np.median(tolerances))
        self._release_contacts(points, reach)
        visits = []
        for run in _split_runs(points, self._get_owner_segments(points)):
            if self.owners[run[0]] >= 0:
                visits.append(self._get_ports(run))
            elif self._measure_length(run) >= reach:
                visits.append(self._add_segment(index, run))
        for (_, exit_port), (entry_port, _) in pairwise(visits):
            self._link_ports(exit_port, entry_port, reach)

    def _release_contacts(self, points: Integers, reach: float) -> None:
        """Unmatch the short runs where a new line only touches or crosses the middle of a kept one."""
        runs = list(_split_runs(points, self.owners[points] >= 0))
        is_new = [self.owners[run[0]] < 0 and self._measure_length(run) >= reach for run in runs]
        for position, run in enumerate(runs):
            if self.owners[run[0]] < 0 or self._measure_length(run) >= reach:
                continue
            entry_port, exit_port = self._get_ports(run)
            follows_new, precedes_new = (
                position > 0 and is_new[position - 1],
                any(is_new[position + 1 : position + 2]),
            )
            continues = (follows_new and self._is_open(entry_port, reach)) or (
                precedes_new and self._is_open(exit_port, reach)
            )
            if (follows_new or precedes_new) and not continues:
                self.owners[run] = -1

    def _get_owner_segments(self, points: Integers) -> Integers:
        return np.asarray(np.where(self.owners[points] >= 0, self.segment_indices[self.owners[points]], -1))

    def _measure_length(self, run: Integers) -> float:
        return float(self.arcs[run[-1]] - self.arcs[run[0]])

    def _add_segment(self, polyline: int, run: Integers) -> tuple[_Port, _Port]:
        index, first, last = len(self.spans), int(run[0]), int(run[-1])
        self.spans.append(_Span(polyline, [first, last]))
        self.owners[run], self.segment_indices[run] = run, index
        is_line_end = (first == self.offsets[polyline], last == self.offsets[polyline + 1] - 1)
        for side in (0, 1):
            if not (is_line_end[side] and self.polylines[polyline].closed_ends[side]):
                self.far_ends[index, side] = (index, 1 - side)
        return _Port(index, 0, first), _Port(index, 1, last)

    def _get_ports(self, run: Integers) -> tuple[_Port, _Port]:
        """Return where a matched run enters and leaves the segments that own it."""
        owners = self.owners[run]
        segments = self.segment_indices[owners]
        cosines = (self.tangents[run] * self.tangents[owners]).sum(axis=1)
        enters_backwards, exits_forwards = (
            cosines[segments == segments[0]].sum() < 0,
            cosines[segments == segments[-1]].sum() > 0,
        )
        return (
            _Port(int(segments[0]), int(enters_backwards), int(owners[0])),
            _Port(int(segments[-1]), int(exits_forwards), int(owners[-1])),
        )

    def _is_open(self, port: _Port, reach: float) -> bool:
        end_point = self.spans[port.segment].bounds[port.side]
        return port[:2] in self.far_ends and abs(self.arcs[end_point] - self.arcs[port.point]) <= reach

    def _link_ports(self, first: _Port, second: _Port, reach: float) -> None:
        if first.segment == second.segment or not (
            self._is_open(first, reach) and self._is_open(second, reach)
        ):
            return
        if self.far_ends[first[:2]] == second[:2]:  # a closed loop keeps two ends
            return
        far_first, far_second = self.far_ends.pop(first[:2]), self.far_ends.pop(second[:2])
        for end, opposite in ((far_first, far_second), (far_second, far_first)):
            if end in self.far_ends:
                self.far_ends[end] = opposite
        for port, other in ((first, second), (second, first)):
            span = self.spans[port.segment]
            span.links[port.side] = other[:2]
            if span.bounds[0] < port.point < span.bounds[1]:  # or the chain would double back
                span.bounds[port.side] = port.point


def _find_nearest(points_xy: Floats, queries_xy: Floats) -> Integers:
    """Return the index of each query's nearest point. SciPy's tree would add 0.3 s of imports to `detect`."""
    points = points_xy.astype(np.float32)
    tree = cv2.flann.Index(points, {"algorithm": _FLANN_SINGLE_KD_TREE})
    indices, _ = tree.knnSearch(queries_xy.astype(np.float32), 1, params={})
    return np.asarray(indices, np.int64)[:, 0]


def _split_runs(points: Integers, labels: Integers | Booleans) -> Iterator[Integers]:
    """Yield the maximal runs of `points` that share a label."""
    yield from np.split(points, np.flatnonzero(labels[1:] != labels[:-1]) + 1)
