"""Two surveys, from the command and the Python function."""

import csv
import shutil
from functools import partial
from pathlib import Path

import pytest

import crackline
from crackline.cli import main
from crackline.comparison import GROWTH
from crackline.scale import Scale
from crackline.survey import PhotoRecord, Status, Survey
from crackline.survey.corrections import edits
from crackline.survey.records import Source
from crackline.survey.runner.discovery import find_input_files


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_compare(earlier, later, output_directory):
    return main(["compare", str(earlier), str(later), "-o", str(output_directory)])


def test_each_kind_of_change_is_reported_with_its_size(visits, tmp_path, capsys):
    before = [read_files(directory) for directory in visits]
    assert run_compare(*visits, tmp_path) == 0
    assert [read_files(directory) for directory in visits] == before

    rows = read_rows(tmp_path / "changes.csv")
    assert [(row["element"], row["change"]) for row in rows] == [
        *(("Column", change) for change in ("new", "wider", "longer", "not found again", "unchanged")),
        ("Deck", "not comparable"),
    ]
    new, wider, longer, gone, unchanged, _ = rows
    assert float(new["length_change_mm"]) == pytest.approx(31, rel=0.1)
    assert float(longer["length_change_mm"]) == pytest.approx(15.5, rel=0.15)
    assert float(wider["width_change_mm"]) == pytest.approx(0.2, rel=0.2)
    assert float(wider["width_change_low_mm"]) < 0.2 < float(wider["width_change_high_mm"])
    assert float(wider["yearly_width_change_mm"]) == pytest.approx(
        float(wider["width_change_mm"]) / 2, abs=0.002
    )
    assert float(gone["earlier_length_mm"]) == pytest.approx(26, rel=0.15)
    assert abs(float(unchanged["width_change_px"])) < float(unchanged["detectable_width_change_px"]) < 1.2

    earlier_ids = {crack.crack_id for crack in Survey(visits[0]).inspection("Pier/a.jpg").cracks}
    assert {row["crack_id"] for row in (wider, longer, gone, unchanged)} == earlier_ids
    assert [row["photo"] for row in read_rows(tmp_path / "unmatched.csv")] == ["Deck/gone.jpg"]
    assert "Only in the earlier visit: Deck/gone" in capsys.readouterr().out
    assert (tmp_path / "maps/Column/b.jpg").is_file()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert "2. Later visit: wider" in (tmp_path / "report.html").read_text()


def test_a_line_traced_in_one_visit_only_is_no_change_and_notes_carry_over(
    photograph_wall, detect_visit, tmp_path
):
    photos = {"a.jpg": photograph_wall([(200, 100, 500, 4), (400, 100, 450, 4), (600, 100, 400, 4)])}
    earlier, later = (Survey(detect_visit(tmp_path / visit, photos)) for visit in ("earlier", "later"))
    for survey, edit in (
        (earlier, partial(edits.reject_crack, number=1)),
        (later, partial(edits.reject_crack, number=2)),
        (earlier, partial(edits.annotate_crack, number=3, note="sealed in 2024")),
    ):
        survey.get_corrections("a.jpg").add_step(survey.load_detection("a.jpg"), edit)
    changes = crackline.compare(earlier.output_directory, later.output_directory).changes
    assert [row.change for row in changes] == ["unchanged"] * 3
    assert sorted((bool(row.earlier_crack_id), bool(row.later_crack_id), row.note) for row in changes) == [
        (False, True, ""),
        (True, False, ""),
        (True, True, "sealed in 2024"),
    ]


def test_a_crack_across_two_later_photos_is_one_row(photograph_wall, detect_visit, tmp_path):
    earlier = detect_visit(tmp_path / "earlier", {"a.jpg": photograph_wall([(400, 40, 560, 3)])})
    wall = photograph_wall([(400, 40, 560, 5)])
    later = detect_visit(tmp_path / "later", {"top.jpg": wall[:400], "bottom.jpg": wall[200:]})
    (row,) = crackline.compare(earlier, later).changes
    assert (row.change, row.total_length_px) == ("wider", pytest.approx(540, rel=0.05))


def test_a_survey_of_release_0_1_0_is_an_earlier_visit(tmp_path):
    release = shutil.copytree(Path(__file__).parents[1] / "release/0.1.0", tmp_path / "release")
    before = read_files(release)
    assert main(["detect", str(release / "photos/Pier 2/table.jpg"), "-o", str(tmp_path / "later")]) == 0
    rows = [
        row for row in crackline.compare(release / "survey", tmp_path / "later").changes if row.later_crack_id
    ]
    assert {row.change for row in rows} == {"unchanged"}
    assert "before the rerun" in {row.note for row in rows}
    assert read_files(release) == before


def test_bad_input_gets_its_cause_and_writes_nothing(visits, tmp_path, capsys):
    earlier, later = visits
    for arguments, cause in [
        ((later, earlier), "wrong order"),
        ((earlier, earlier), "both visits"),
        ((earlier.parent / "photos", later), "no results here"),
        ((tmp_path / "missing", later), "no results here"),
    ]:
        assert run_compare(*arguments, tmp_path / "changes") == 1
        assert cause in capsys.readouterr().err
    assert run_compare(earlier, later, later) == 1
    assert "this is a survey" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_survey_without_its_photos_is_refused(visits, photograph_wall, detect_visit, tmp_path):
    later = detect_visit(tmp_path, {"c.jpg": photograph_wall([])})
    shutil.rmtree(tmp_path / "photos")
    with pytest.raises(crackline.PhotoError, match=r"c\.jpg"):
        crackline.compare(visits[0], later)


@pytest.mark.parametrize(
    ("earlier", "later", "has_growth"),
    [
        ("growth-lab/ID14_144", "growth-lab/ID14_470", True),
        ("visits/tell-tale-p1/p1_20250113", "visits/tell-tale-p1/p1_20260404", False),
    ],
)
def test_real_visits(shared_data, tmp_path, earlier, later, has_growth):
    for visit, name in (("earlier", earlier), ("later", later)):
        assert main(["detect", str(shared_data / f"multi-view/{name}.jpg"), "-o", str(tmp_path / visit)]) == 0
    changes = {row.change for row in crackline.compare(tmp_path / "earlier", tmp_path / "later").changes}
    assert "unchanged" in changes
    assert bool(changes & set(GROWTH)) == has_growth


def test_a_comparison_is_neither_a_survey_nor_an_input(visits, tmp_path, capsys):
    photo_directory = shutil.copytree(visits[1].parent / "photos", tmp_path / "photos")
    comparison_directory = photo_directory / "changes"
    assert run_compare(*visits, comparison_directory) == 0
    expected_files = read_files(comparison_directory)
    for command in (["report"], ["export"], ["detect", str(photo_directory), "-o"]):
        assert main([*command, str(comparison_directory)]) == 1
        assert "holds a comparison" in capsys.readouterr().err
    assert read_files(comparison_directory) == expected_files
    inputs = find_input_files([photo_directory])
    assert ([path.name for path in inputs.photos], inputs.other_files) == (["b.jpg"], [])


def test_conflicting_scales_and_failed_photos_are_reported(visits, tmp_path, caplog):
    later = shutil.copytree(visits[1], tmp_path / "later")
    survey = Survey(later)
    survey.set_scale(Scale.uniform(0.2), "Column/b.jpg")
    survey.insert_records([PhotoRecord("cut.jpg", "cut", Source("", ""), Status.FAILED)])
    new, *_ = crackline.compare(visits[0], later).changes
    assert (
        new.remark == "check the scales: sizes by the later visit's, used here, are 2.2 times the earlier's"
    )
    assert "not compared: 1, such as cut.jpg" in caplog.text
