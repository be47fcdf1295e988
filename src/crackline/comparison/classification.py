"""From the evidence along one crack to its change, with the uncertainty of both visits."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist
from typing import Self

import numpy as np

from crackline.comparison.line_evidence import Evidence, Presence, compute_moving_average
from crackline.geometry.polylines import Booleans, Floats


class Change(StrEnum):
    """What happened to a crack between two visits, in the order in which reports list it."""

    NEW = "new"
    WIDER = "wider"
    LONGER = "longer"
    NOT_FOUND_AGAIN = "not found again"
    UNCHANGED = "unchanged"
    NOT_COMPARABLE = "not comparable"


GROWTH = (Change.NEW, Change.WIDER, Change.LONGER)


@dataclass(frozen=True)
class Difference:
    """One figure in both visits, over the same points.

    Attributes:
        earlier: None where the figure is unknown in that visit. So is `later`.
        uncertainty: Half of the interval of `later - earlier`.
        detection_limit: The smallest change that these photos could have shown.
    """

    earlier: float | None = None
    later: float | None = None
    uncertainty: float | None = None
    detection_limit: float | None = None

    @property
    def change(self) -> float | None:
        return None if self.earlier is None or self.later is None else self.later - self.earlier

    def convert_unit(self, factor: float) -> Self:
        """Return the same figures in another unit."""
        return type(self)(*(None if value is None else value * factor for value in vars(self).values()))


@dataclass(frozen=True)
class Classification:
    """`is_changed` marks the points of the crack that show the change."""

    change: Change
    length_px: Difference
    width_px: Difference
    is_changed: Booleans
    remark: str = ""


# In px of the comparison, which are those of the coarser photo. Set on overlapping photos of one visit and on
# simulated second visits of the field benchmark; docs/comparing.md gives the rates on new simulations.
MIN_GROWTH_PX = 40.0
WIDENING_STRETCH_PX = 120.0
MIN_WIDTH_STRETCH_PX = 40.0
_TIP_UNCERTAINTY_PX = 13.0
_MAX_SHARE_SEEN_BEFORE = 0.3
"""A new crack may cross pores and older cracks over this share of its length."""
_MIN_COMPARED_SHARE = 0.5
_WIDTH_UNCERTAINTY_PX = 0.28
_RELATIVE_UNCERTAINTY = 0.15
_LIGHTING_UNCERTAINTY, _LIGHTING_UNCERTAINTY_PX = 0.55, 1.4
"""Added to the relative and the px uncertainty as the textures' correlation falls from 1 to 0."""
_COVERAGE, _MIN_UNCORRECTED_SHARE = 0.95, 0.3
"""A widening along a smaller share of a crack must hold at this level for all of its windows together."""
_MAX_WIDTH_RATIO = 1.6
"""Light lost beyond this many times the measured width is a stain's."""
_MIN_WIDER_SHARE = 0.85
_MIN_SPAN_SHARE = 0.15
"""Of a widening, what the valley's span must show too. One that is only darker is damp, dirt or light."""


def classify_crack(
    evidence: Evidence, lengths_px: Floats, widths_px: Floats, *, is_later: bool
) -> Classification:
    """Classify a crack that was traced in the later visit, or else in the earlier one only.

    `lengths_px` and `widths_px` are each point's share of the length and its width, in one unit.
    """
    presence, pitches_px = evidence["presence"], evidence["pitch_px"]
    is_covered, is_present = presence != Presence.NOT_COVERED, presence == Presence.PRESENT
    is_missing = _find_missing_stretches(evidence, lengths_px)
    total_px, covered_px, present_px, missing_px = (
        float(lengths_px[points].sum()) for points in (..., is_covered, is_present & ~is_missing, is_missing)
    )
    pitch_px = float(pitches_px[is_covered].mean()) if is_covered.any() else 0.0
    min_growth_px = _compute_min_growth_px(evidence[is_covered]) if is_covered.any() else None
    length_limits = 2 * _TIP_UNCERTAINTY_PX * pitch_px, min_growth_px
    median_width_px = float(np.median(widths_px))

    def order_visits(own: float, other: float | None) -> tuple[float | None, float | None]:
        return (other, own) if is_later else (own, other)

    is_mostly_compared = present_px + missing_px >= _MIN_COMPARED_SHARE * total_px
    if is_mostly_compared and present_px <= _MAX_SHARE_SEEN_BEFORE * (present_px + missing_px):
        return Classification(
            Change.NEW if is_later else Change.NOT_FOUND_AGAIN,
            Difference(
                *order_visits(covered_px, present_px if present_px > MIN_GROWTH_PX * pitch_px else 0.0),
                *length_limits,
            ),
            Difference(*order_visits(median_width_px, 0.0), None, _WIDTH_UNCERTAINTY_PX * pitch_px),
            is_covered,
        )
    width, is_wider = _compare_widths(evidence, lengths_px, widths_px, is_present & ~is_missing, is_later)
    length = Difference(*order_visits(covered_px, covered_px - missing_px), *length_limits)
    is_longer = is_later and missing_px > 0
    if is_wider.any():
        return Classification(Change.WIDER, length, width, is_wider, "also longer" if is_longer else "")
    if is_longer:
        return Classification(Change.LONGER, length, width, is_missing)
    if is_mostly_compared:
        return Classification(Change.UNCHANGED, length, width, is_wider)
    other_visit = "earlier" if is_later else "later"
    return Classification(
        Change.NOT_COMPARABLE,
        Difference(*order_visits(total_px, None)),
        Difference(*order_visits(median_width_px, None)),
        is_wider,
        f"mostly outside the {other_visit} photos"
        if covered_px < _MIN_COMPARED_SHARE * total_px
        else f"the {other_visit} photo could not have shown it (too coarse, blurred or hidden)",
    )


def _compute_min_growth_px(evidence: Evidence) -> float:
    """Under another light, short shadows appear and vanish, so a longer stretch is needed."""
    return float(np.mean(MIN_GROWTH_PX * evidence["pitch_px"] * (1 + 3 * (1 - evidence["coherence"]))))


def _find_missing_stretches(evidence: Evidence, lengths_px: Floats) -> Booleans:
    """Mark the runs without a present point in which enough length is certainly absent."""
    presence = evidence["presence"]
    is_absent = presence == Presence.ABSENT
    is_candidate = is_absent | (presence == Presence.UNDECIDED)
    run_indices = np.cumsum(~is_candidate)
    is_missing = np.zeros(len(evidence), bool)
    for run_index in np.unique(run_indices[is_absent]):
        run = np.flatnonzero(is_candidate & (run_indices == run_index))
        absent = run[is_absent[run]]
        if lengths_px[absent].sum() >= _compute_min_growth_px(evidence[absent]):
            # A long undecided tail is not evidence; a short one is the transition at a tip.
            tail_px = lengths_px[run].sum() - lengths_px[absent].sum()
            is_missing[run if tail_px < lengths_px[absent].sum() else absent] = True
    return is_missing


def _compare_widths(
    evidence: Evidence, lengths_px: Floats, widths_px: Floats, is_present: Booleans, is_later: bool
) -> tuple[Difference, Booleans]:
    """Return the widths over the stretches that widened (else over all present points), and those.

    The other visit's width follows from the own one and the light lost, which blur does not change.
    """
    is_wider = np.zeros(len(evidence), bool)
    points, own_px = evidence[is_present], widths_px[is_present]
    length = float((lengths_px[is_present] / points["pitch_px"]).sum())
    if length < MIN_WIDTH_STRETCH_PX:
        return Difference(), is_wider
    count = min(round(len(points) * WIDENING_STRETCH_PX / length), len(points))

    def average_values(values: Floats | Booleans) -> Floats:
        return np.maximum(compute_moving_average(values, count), 1e-3)

    own_px, pitch_px, coherence = map(average_values, (own_px, points["pitch_px"], points["coherence"]))
    own_area, raw_area, toned_area = (
        average_values(points[f"{name}_area"]) for name in ("own", "other", "toned")
    )
    # Textures that correlate differ by a tone curve, which acts on the crack too. Others say little about it.
    toned_area = raw_area + coherence**2 * (toned_area - raw_area)
    # Either reading may be the right one, so the one that shows less change counts.
    other_area = np.median([own_area, raw_area, toned_area], axis=0)
    # An opening is at least as wide as the light that it takes, so the light lost bounds the change.
    px_per_area = np.clip(pitch_px, own_px / own_area, _MAX_WIDTH_RATIO * own_px / own_area)
    other_px = np.maximum(own_px + px_per_area * (other_area - own_area), 0)
    steps = np.gradient(points["toned_area"] - points["own_area"])
    noise = 3 * np.sqrt(average_values(steps**2) / count)
    relative = np.hypot(
        _RELATIVE_UNCERTAINTY + _LIGHTING_UNCERTAINTY * (1 - coherence),
        noise / np.maximum(own_area, other_area),
    )
    uncertainty_px = np.hypot(
        (_WIDTH_UNCERTAINTY_PX + _LIGHTING_UNCERTAINTY_PX * (1 - coherence)) * pitch_px,
        relative * px_per_area * (own_area + other_area) / 2,
    )
    # A bias, so it adds linearly; and only in the direction that would pass for widening.
    uncertainty_px += px_per_area * average_values(points["bias_area"] * (1 if is_later else -1))
    earlier_px, later_px = (other_px, own_px) if is_later else (own_px, other_px)
    span_change_px = (average_values(points["own_span"]) - average_values(points["other_span"])) * pitch_px
    change_px = later_px - earlier_px
    has_widened = (change_px > uncertainty_px) & (
        (span_change_px if is_later else -span_change_px) > _MIN_SPAN_SHARE * change_px
    )
    # Movement opens a crack all along. Parallax, a chip or a stain changes a part of the window only.
    local_own, local_other = (compute_moving_average(points[name], 4) for name in ("own_area", "other_area"))
    is_locally_wider = local_own > local_other if is_later else local_other > local_own
    has_widened &= average_values(is_locally_wider) > _MIN_WIDER_SHARE
    if has_widened.sum() < count / 2 or not _exceeds_chance(has_widened, change_px / uncertainty_px, count):
        has_widened[:] = False
    is_wider[is_present] = has_widened
    selected = has_widened if has_widened.any() else ...
    earlier, later, uncertainty = (
        float(values[selected].mean()) for values in (earlier_px, later_px, uncertainty_px)
    )
    return Difference(earlier, later, uncertainty, uncertainty), is_wider


def _exceeds_chance(has_widened: Booleans, change_ratios: Floats, window_size: int) -> bool:
    """Correct for multiple comparisons: of many windows, one may exceed its uncertainty by chance."""
    tail_probability = (1 - _COVERAGE) / 2
    single, corrected = (
        NormalDist().inv_cdf(tail_probability / window_count)
        for window_count in (1, len(has_widened) / window_size)
    )
    is_extensive = has_widened.mean() >= _MIN_UNCORRECTED_SHARE
    return bool(is_extensive or change_ratios[has_widened].max() >= corrected / single)
