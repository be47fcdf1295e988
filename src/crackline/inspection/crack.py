"""A crack's centreline and widths, and the values derived from them with a scale and a rule."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crackline.geometry.polylines import Floats, Integers, compute_length_weights, compute_tangents
from crackline.geometry.rle import Runs
from crackline.grading.rules import Rule
from crackline.inspection.annotations import Review
from crackline.scale.transform import Scale
from crackline.widths.flags import ADVISORY_FLAGS, Flag
from crackline.widths.governing import GAUGE_POINT_COUNT, compute_gauged_widths

MIN_RESOLVED_WIDTH_PX = 4.0
"""Minimum width at which both edges are resolved, so that the crack is graded at any scale."""

DEFAULT_LIMIT_MM = 0.3
"""The width that a photo must resolve when no rule is set."""


def get_min_width_limit_mm(rule: Rule | None) -> float:
    """Return the smallest width limit of `rule`, or the default limit."""
    return rule.resolution_limits_mm[0] if rule else DEFAULT_LIMIT_MM


@dataclass(frozen=True, eq=False)
class Crack:
    """A centre line with a width at each point. Every `_mm` figure is None without a scale.

    Attributes:
        number: 1-based index within the photo.
        network: Label shared by connected cracks.
        points_xy: (N, 2) in the upright photo, pixel centres at integers.
        widths_px: (N,) the opening at each point, excluding junctions, pores, chips and stains.
        intervals_px: (N, 2) the 90% interval of each width.
        confidence: The mean crack probability along the line, 0 to 1.
        runs: The crack's mask pixels, as rows of (y, start x, exclusive stop x).
        photo_flags: The flags derived from the pixels alone; a subset of `flags`.
        crack_id: Set in a survey, where it is stable over reruns and edits, unlike `number`.
        gauge_length_mm: With a scale, the greatest width and the widths in mm hold over this length.
    """

    number: int
    network: int
    points_xy: Floats = field(repr=False)
    widths_px: Floats = field(repr=False)
    intervals_px: Floats = field(repr=False)
    confidence: float
    runs: Runs = field(repr=False)
    photo_flags: frozenset[Flag] = frozenset()
    review: Review = field(default_factory=Review)
    scale: Scale | None = field(default=None, repr=False)
    rule: Rule | None = field(default=None, repr=False)
    crack_id: str = ""
    gauge_length_mm: float = 0.0

    @cached_property
    def length_px(self) -> float:
        """The length of the centre line."""
        return float(compute_length_weights(self.points_xy).sum())

    @property
    def direction_deg(self) -> float:
        """The principal axis in the photo, in [0, 180) anticlockwise: 0 is horizontal, 90 vertical."""
        x, y = (self.points_xy - self.points_xy.mean(axis=0)).T
        return round(math.degrees(math.atan2(-2 * x @ y, x @ x - y @ y)) / 2, 3) % 180

    @cached_property
    def _sustained_px(self) -> tuple[Floats, Floats]:
        """The widths and intervals that a gauge of `gauge_length_mm` would read."""
        if not self.gauge_length_mm or not self.length_mm:
            return self.widths_px, self.intervals_px
        point_count = round(self.gauge_length_mm / self.length_mm * (len(self.points_xy) - 1))
        if point_count <= GAUGE_POINT_COUNT:  # already applied during measurement
            return self.widths_px, self.intervals_px
        gauged = compute_gauged_widths(np.insert(self.intervals_px, 1, self.widths_px, axis=1), point_count)
        return gauged[:, 1], gauged[:, ::2]

    @cached_property
    def width_px(self) -> float:
        """The median width."""
        return round(float(np.median(self._sustained_px[0])), 3)

    @property
    def width_interval_px(self) -> tuple[float, float]:
        """The 90% interval of the median width."""
        return _to_float_pair(np.median(self._sustained_px[1], axis=0))

    @cached_property
    def max_width_px(self) -> float:
        """The greatest width."""
        return float(self._sustained_px[0].max())

    @property
    def max_width_interval_px(self) -> tuple[float, float]:
        """The 90% interval of the greatest width."""
        widths_px, intervals_px = self._sustained_px
        return _to_float_pair(intervals_px[widths_px.argmax()])

    @cached_property
    def max_width_xy(self) -> tuple[float, float]:
        """The position of the greatest width."""
        widths = self.widths_px if self.widths_mm is None else self.widths_mm
        max_index = np.flatnonzero(widths == widths.max())
        return _to_float_pair(self.points_xy[max_index[len(max_index) // 2]])

    @cached_property
    def points_mm(self) -> Floats | None:
        """The centre line on the surface, y down."""
        return None if self.scale is None else self.scale.to_mm(self.points_xy)

    @cached_property
    def length_mm(self) -> float | None:
        """The length on the surface."""
        return None if self.points_mm is None else float(compute_length_weights(self.points_mm).sum())

    @cached_property
    def _mm_per_px(self) -> Floats | None:
        if self.scale is None:
            return None
        return self.scale.compute_normal_mm_per_px(self.points_xy, compute_tangents(self.points_xy))

    @cached_property
    def widths_mm(self) -> Floats | None:
        """(N,) the width at each point, as measured in the photo."""
        return None if self._mm_per_px is None else self._sustained_px[0] * self._mm_per_px

    @cached_property
    def intervals_mm(self) -> Floats | None:
        """(N, 2) the 90% interval of each width, the scale's error included."""
        if self.scale is None or self._mm_per_px is None:
            return None
        widths, intervals = self._sustained_px[0][:, None], self._sustained_px[1]
        errors = np.hypot(
            intervals - widths, widths * self.scale.compute_relative_errors(self.points_xy)[:, None]
        )
        return np.asarray(np.maximum(widths + errors * (-1.0, 1.0), 0) * self._mm_per_px[:, None])

    @cached_property
    def effective_widths_mm(self) -> Floats | None:
        """(N,) the width at each point: the gauge reading where one applies, and otherwise `widths_mm`."""
        if self.widths_mm is None or not self.review.gauge_readings:
            return self.widths_mm
        gauge_widths_mm = self.review.compute_gauge_widths_mm(self.points_xy)
        return np.where(np.isnan(gauge_widths_mm), self.widths_mm, gauge_widths_mm)

    @cached_property
    def is_gauged(self) -> bool:
        """Whether the greatest width is a gauge reading."""
        return bool(self.review.gauge_readings) and self.max_width_mm == self.review.gauge_width_mm

    @cached_property
    def width_mm(self) -> float | None:
        """The median width, with gauge readings applied."""
        widths_mm = self.effective_widths_mm
        return self.review.gauge_width_mm if widths_mm is None else float(np.median(widths_mm))

    @cached_property
    def max_width_mm(self) -> float | None:
        """The greatest width, with gauge readings applied."""
        widths_mm = self.effective_widths_mm
        return self.review.gauge_width_mm if widths_mm is None else float(widths_mm.max())

    @property
    def width_interval_mm(self) -> tuple[float, float] | None:
        """The 90% interval of the median width. A crack with a gauge reading has none."""
        if self.review.gauge_readings or self.intervals_mm is None:
            return None
        return _to_float_pair(np.median(self.intervals_mm, axis=0))

    @cached_property
    def max_width_interval_mm(self) -> tuple[float, float] | None:
        """The 90% interval of the greatest width. A gauge reading has none."""
        if self.is_gauged or self.intervals_mm is None or self.effective_widths_mm is None:
            return None
        return _to_float_pair(self.intervals_mm[self.effective_widths_mm.argmax()])

    @cached_property
    def required_mm_per_px(self) -> float | None:
        """The resolution required for grading, or None if the photo's is sufficient."""
        if self._mm_per_px is None or self.widths_mm is None or self.max_width_px >= MIN_RESOLVED_WIDTH_PX:
            return None
        max_index = self.widths_mm.argmax()
        limits = self.rule.resolution_limits_mm if self.rule else (DEFAULT_LIMIT_MM,)
        nearest_limit_mm = limits[np.abs(np.array(limits) - self.widths_mm[max_index]).argmin()]
        # The nearest limit must span at least 1 px. The smallest limit is returned, since it covers all.
        return limits[0] if self._mm_per_px[max_index] > nearest_limit_mm * 1.001 else None

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        """All reasons for which the width is unreliable."""
        flags = set(self.photo_flags)
        if self.required_mm_per_px is not None:
            flags.add(Flag.TOO_COARSE)
        if (
            self.scale is not None
            and self.scale.range_px
            and self.scale.is_out_of_range(np.array([self.max_width_xy]))
        ):
            flags.add(Flag.FAR_FROM_CARD)
        if self.scale is not None and self.scale.mixed:
            flags.add(Flag.MIXED_SCALE)
        return tuple(flag for flag in Flag if flag in flags)

    @property
    def remarks(self) -> tuple[str, ...]:
        """The flags as display text, including the required resolution."""
        return tuple(
            f"{flag} (needs {self.required_mm_per_px:.2g} mm per pixel)"
            if flag is Flag.TOO_COARSE
            else str(flag)
            for flag in self.flags
        )

    @cached_property
    def grade_rank(self) -> int | None:
        """The index of `grade` in the rule's grades: 0 is the best."""
        if self.rule is None or self.max_width_mm is None:
            return None
        if not self.is_gauged and set(self.flags) - ADVISORY_FLAGS:
            return None
        return self.rule.classify_width(self.max_width_mm)

    @property
    def grade(self) -> str | None:
        """The suggested grade, from the greatest width. None without a rule or a reliable width."""
        return None if self.rule is None or self.grade_rank is None else self.rule.grades[self.grade_rank]

    @cached_property
    def borderline(self) -> bool | None:
        """Whether the greatest width's interval spans a limit. None without a grade."""
        if self.rule is None or self.grade_rank is None:
            return None
        interval = self.max_width_interval_mm
        return interval is not None and self.rule.classify_width(interval[0]) != self.rule.classify_width(
            interval[1]
        )

    @cached_property
    def grade_ranks(self) -> Integers | None:
        """(N,) the grade's index at each point, by the local width. None without a grade or a scale."""
        if self.rule is None or self.grade_rank is None or self.effective_widths_mm is None:
            return None
        return self.rule.classify_widths(self.effective_widths_mm)

    @property
    def length_per_grade_mm(self) -> dict[str, float]:
        """The length in each of the rule's grades, by the local width. Empty without a grade or a scale."""
        if self.rule is None or self.grade_ranks is None or self.points_mm is None:
            return {}
        lengths = np.bincount(self.grade_ranks, compute_length_weights(self.points_mm), len(self.rule.grades))
        return dict(zip(self.rule.grades, lengths.tolist(), strict=True))


def _to_float_pair(values: Floats) -> tuple[float, float]:
    return float(values[0]), float(values[1])
