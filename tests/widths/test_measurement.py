import csv

import cv2
import numpy as np
import pytest

import crackline
from crackline import Flag
from crackline.inspection import measure_drawn_crack
from crackline.synthetic.specimens import compute_line_offsets, render_slit, simulate_photo

OFFSETS = compute_line_offsets(240, 32)
POSITIONS = compute_line_offsets(240, 122)
DEFAULT_MASK = np.abs(OFFSETS) < 2.5


def measure_crack(transmittance, mask=DEFAULT_MASK, **scaling):
    return crackline.inspect_mask(simulate_photo(transmittance), mask, **scaling).cracks[0]


@pytest.mark.parametrize("floor", [0, 0.5])
@pytest.mark.parametrize(("width", "angle"), [(8, 90), (8, 20), (7, 45), (18, 0), (40, 110), (100, 65)])
def test_measures_wide_crack_between_edges(width, angle, floor):
    offsets = compute_line_offsets(200 + 3 * width, angle)
    crack = measure_crack(render_slit(offsets, width, floor, blur_px=1), np.abs(offsets) < width / 2 + 1)
    assert crack.width_px == pytest.approx(width, abs=0.3, rel=0.05)
    assert crack.max_width_px == pytest.approx(width, abs=0.5, rel=0.05)
    assert crack.flags == ()


@pytest.mark.parametrize("floor", [0, 0.25])
def test_thin_widths_are_monotonic_and_inside_interval(floor):
    widths = [0.3, 0.6, 1, 1.5, 2.2, 3]
    cracks = [measure_crack(render_slit(OFFSETS, width, floor)) for width in widths]
    assert (np.diff([crack.width_px for crack in cracks]) > 0).all()
    low, high = np.array([crack.width_interval_px for crack in cracks]).round(1).T
    assert ((low <= widths) & (widths <= high)).all()


def test_width_is_continuous_across_pitches():
    widths = np.arange(14, 32, 1.5)
    measured = [measure_crack(render_slit(OFFSETS, width, 0.1)).max_width_px for width in widths]
    assert np.diff(measured) == pytest.approx(1.5, abs=0.7)


@pytest.mark.parametrize(
    ("width", "mask_px", "shift_px"), [(1, 25, 0), (1, 3, 2), (5, 1, 2), (5, 41, 4), (30, 1, 5), (80, 3, 15)]
)
def test_width_is_independent_of_mask_thickness_and_centring(width, mask_px, shift_px):
    transmittance = render_slit(OFFSETS, width, 0.1)
    expected_px = measure_crack(transmittance, np.abs(OFFSETS) < width / 2 + 1).width_px
    crack = measure_crack(transmittance, np.abs(OFFSETS - shift_px) < mask_px / 2)
    assert crack.width_px == pytest.approx(expected_px, rel=0.05, abs=0.15)


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize(
    "shading",
    [
        render_slit(OFFSETS - 3, 24, 0.45, 5),
        render_slit(OFFSETS, 14, 0.35, 1.5),
        render_slit(OFFSETS - 500, 1000, 0.4, 6),
        render_slit(OFFSETS - 512, 1000, 0.2),
    ],
    ids=["stain", "damp band", "penumbra", "shadow"],
)
def test_excludes_stains_and_shadows(width, shading):
    crack = measure_crack(render_slit(OFFSETS, width, 0.05) * shading)
    assert crack.max_width_px == pytest.approx(width, rel=0.15)


def test_excludes_surface_between_twin_cracks():
    transmittance = render_slit(OFFSETS - 4, 6, 0.05) * render_slit(OFFSETS + 4, 6, 0.05)
    crack = measure_crack(transmittance, np.abs(OFFSETS) < 8)
    assert crack.width_px == pytest.approx(6, rel=0.15)
    assert crack.max_width_px < 7.5  # Both cracks and the surface between them span 14 px.


def test_max_width_excludes_pore_and_junction():
    widths = 5 + 3 * (np.abs(POSITIONS - 60) < 30)
    pore = render_slit(np.hypot(OFFSETS, POSITIONS + 70), 15)
    transmittance = np.minimum.reduce([render_slit(OFFSETS, widths), render_slit(POSITIONS + 10, 6), pore])
    inspection = crackline.inspect_mask(simulate_photo(transmittance), transmittance < 0.7)
    crack = min(inspection.cracks, key=lambda crack: abs(crack.direction_deg - 32))
    assert (crack.width_px, crack.max_width_px) == pytest.approx((5, 8), rel=0.15)
    x, y = np.rint(crack.max_width_xy).astype(int)
    assert abs(POSITIONS[y, x] - 60) < 30


@pytest.mark.parametrize("position_px", [0, 100])
@pytest.mark.parametrize(("width", "diameter"), [(1.5, 24), (1.5, 36), (6, 50)])
def test_excludes_round_hole(width, diameter, position_px):
    radii = np.hypot(OFFSETS, POSITIONS - position_px)
    transmittance = np.minimum(render_slit(OFFSETS, width, 0.1), render_slit(radii, diameter, 0.1))
    mask = (np.abs(OFFSETS) < width / 2 + 2) | (radii < diameter / 2)
    assert measure_crack(transmittance, mask).max_width_px == pytest.approx(width, abs=0.5 + diameter / 30)


@pytest.mark.parametrize(
    ("thin_px", "wide_px", "length_px", "floor"),
    [(2, 15.6, 42, 0.03), (2, 20, 60, 0.1), (4, 20, 90, 0.5), (1, 3, 60, 0.03), (4, 40, 130, 0.05)],
)
def test_wide_stretch_with_parallel_lips_governs(thin_px, wide_px, length_px, floor):
    widths = np.where(np.abs(POSITIONS) < length_px / 2, wide_px, thin_px)
    crack = measure_crack(render_slit(OFFSETS, widths, floor), np.abs(OFFSETS) < widths / 2 + 2)
    assert crack.max_width_px == pytest.approx(wide_px, rel=0.15)


def test_pale_stretch_of_dark_hairline_is_excluded_or_flagged():
    is_stained = np.abs(POSITIONS) < 35
    transmittance = np.where(is_stained, render_slit(OFFSETS, 20, 0.5, 2), render_slit(OFFSETS, 2.5, 0.05))
    crack = measure_crack(transmittance, np.abs(OFFSETS) < 3 + 9 * is_stained)
    assert crack.max_width_px < 3 or crack.flags == (Flag.UNCLEAR_EDGES,)


@pytest.mark.parametrize("gains", [(1, 0.6, 0.25), (0.4, 0.7, 1), (0.6, 0.6, 0.6)])
@pytest.mark.parametrize("width", [1.5, 6])
def test_width_is_independent_of_colour_and_exposure(width, gains):
    grey = simulate_photo(render_slit(OFFSETS, width, 0.05))
    jpeg = cv2.imencode(".jpg", np.rint(grey * gains).astype(np.uint8)[..., ::-1])[1]
    expected_px, actual_px = (
        crackline.inspect_mask(rgb, DEFAULT_MASK).max_width_px
        for rgb in (grey, cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    )
    assert actual_px == pytest.approx(expected_px, abs=0.2)


def test_interval_covers_sharpened_crack():
    photo = simulate_photo(render_slit(OFFSETS, 1.5, 0.1)).astype(np.float32)
    sharpened = np.clip(2 * photo - cv2.GaussianBlur(photo, (0, 0), 1.2), 0, 255).astype(np.uint8)
    low, high = crackline.inspect_mask(sharpened, DEFAULT_MASK).cracks[0].width_interval_px
    assert low < 1.5 < high < 2.6


@pytest.mark.parametrize(
    ("transmittance", "flag"),
    [
        (8 * render_slit(OFFSETS, 3), Flag.CLIPPED),
        (render_slit(OFFSETS, 1.5, blur_px=4), Flag.TOO_BLURRED),
        (render_slit(OFFSETS, 4, floor=2), Flag.FILLED),
        (render_slit(OFFSETS, 0), Flag.FAINT),
    ],
    ids=["clipped", "blurred", "pale", "faint"],
)
def test_unreliable_width_has_flag_and_no_grade(transmittance, flag):
    crack = measure_crack(transmittance, mm_per_px=0.1, rule="aci-dry")
    assert (crack.flags, crack.grade, crack.borderline) == ((flag,), None, None)


def test_unresolved_crack_in_soft_photo_is_flagged_but_graded():
    crack = measure_crack(render_slit(OFFSETS, 5, 0.25, blur_px=2.2), mm_per_px=0.1, rule="aci-dry")
    assert crack.flags == (Flag.UNCLEAR_EDGES,)
    assert crack.grade is not None


@pytest.mark.parametrize("floor", [0, 0.3, 0.6])
@pytest.mark.parametrize("width", [0.5, 1, 2, 3])
def test_dusty_hairline_is_accurate_or_flagged(width, floor):
    crack = measure_crack(render_slit(OFFSETS, width, floor), mm_per_px=0.1, rule="aci-dry")
    assert crack.width_px == pytest.approx(width, abs=0.6) or crack.flags == (Flag.UNRESOLVED,)
    assert crack.grade is not None


@pytest.mark.parametrize("width", [8, 14])
def test_width_is_independent_of_flash_on_rubble(width):
    rubble = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(OFFSETS.shape), (0, 0), 1.5)
    lit_floor = np.clip(0.5 + 0.15 * rubble / rubble.std(), 0, 1)
    crack = measure_crack(render_slit(OFFSETS, width, lit_floor), np.abs(OFFSETS) < width / 2 + 1)
    assert crack.max_width_px == pytest.approx(width, rel=0.15)


def test_drawn_polyline_snaps_to_crack():
    photo = crackline.open_photo(simulate_photo(render_slit(compute_line_offsets(240, 0), 5)))
    crack = measure_drawn_crack(photo, [(20, 113), (120, 127), (220, 115)])
    assert np.abs(crack.points_xy[:, 1] - 119.7).max() < 2.5
    assert crack.width_px == pytest.approx(5, abs=0.3)
    assert crack.length_px == pytest.approx(200, rel=0.02)
    with pytest.raises(crackline.CracklineError, match="two d"):
        measure_drawn_crack(photo, [(5, 5), (5, 5)])


def test_accuracy_on_real_profiles(shared_data):
    with (shared_data / "benchmark" / "widths.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))[::3]
    scores = []
    for row in rows:
        grey = np.tile(np.array(row["profile"].split(), float).round().astype(np.uint8), (12, 1))
        mask = np.abs(np.indices(grey.shape)[1] - grey.shape[1] // 2) <= 2
        (crack,) = crackline.inspect_mask(np.dstack([grey] * 3), mask).cracks
        expected_px = float(row["width_mm"]) / float(row["mm_per_px"])
        low, high = crack.width_interval_px
        scores.append((abs(crack.width_px - expected_px), low <= expected_px <= high))
    mean_error_px, coverage = np.mean(scores, axis=0)
    assert mean_error_px <= 0.27
    assert 0.85 <= coverage <= 0.97
