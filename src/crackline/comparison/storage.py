"""The stored form of a comparison, from which its outputs and its page are made without the surveys."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from crackline.comparison.classification import Change, Difference
from crackline.comparison.result import (
    CloseUp,
    ComparedFace,
    Comparison,
    CrackChange,
    Decision,
    UnmatchedFace,
    get_image_path,
)
from crackline.errors import CracklineError
from crackline.survey.storage.codecs import (
    DECODING_ERRORS,
    PLAIN,
    TUPLE,
    Codec,
    Field,
    Schema,
    Setting,
    array_of,
    enum_of,
    mapping_of,
    optional,
    tuple_of,
)
from crackline.survey.storage.database import COMPARISON_DATABASE_PATH, Database
from crackline.survey.storage.output_files import OutputFiles
from crackline.survey.storage.report_details_schema import DETAILS_SETTING
from crackline.survey.storage.tables import read_setting, write_setting

_COMPARISON_PATH = "comparison/comparison.json"
VERSION = 1

_LINES = tuple_of(array_of(2, steps_per_unit=10))
_TIME = optional(Codec(datetime.isoformat, datetime.fromisoformat))
_DIFFERENCE = Schema(
    Difference,
    earlier=Field("earlier"),
    later=Field("later"),
    uncertainty=Field("uncertainty"),
    detection_limit=Field("detection_limit"),
)
_CLOSE_UP = Schema(
    CloseUp, key=Field("key"), lines_xy=Field("lines_xy", _LINES), face_px_per_px=Field("face_px_per_px")
)
_CRACK_CHANGE = Schema(
    CrackChange,
    number=Field("number"),
    element=Field("element"),
    face=Field("face"),
    crack_id=Field("crack_id"),
    earlier_crack_id=Field("earlier_crack_id"),
    later_crack_id=Field("later_crack_id"),
    change=Field("change", enum_of(Change)),
    total_length_px=Field("total_length_px"),
    length_px=Field("length_px", _DIFFERENCE),
    width_px=Field("width_px", _DIFFERENCE),
    length_mm=Field("length_mm", optional(_DIFFERENCE)),
    width_mm=Field("width_mm", optional(_DIFFERENCE)),
    earlier_time=Field("earlier_time", _TIME),
    later_time=Field("later_time", _TIME),
    remark=Field("remark"),
    note=Field("note"),
    lines_xy=Field("lines_xy", _LINES),
    changed_lines_xy=Field("changed_lines_xy", _LINES),
    close_up=Field("close_up", optional(_CLOSE_UP)),
)
_COMPARED_FACE = Schema(
    ComparedFace,
    element=Field("element"),
    name=Field("name"),
    size=Field("size", TUPLE),
    key=Field("key"),
    earlier_faces=Field("earlier_faces", TUPLE),
    mm_per_px=Field("mm_per_px"),
)
_UNMATCHED_FACE = Schema(
    UnmatchedFace,
    visit=Field("visit"),
    element=Field("element"),
    name=Field("name"),
    photos=Field("photos", TUPLE),
)
_COMPARISON = Schema(
    Comparison,
    earlier_name=Field("earlier_name"),
    later_name=Field("later_name"),
    changes=Field("changes", tuple_of(_CRACK_CHANGE)),
    faces=Field("faces", tuple_of(_COMPARED_FACE)),
    unmatched_faces=Field("unmatched_faces", tuple_of(_UNMATCHED_FACE)),
    details=Field("details", DETAILS_SETTING.codec),
    inches=Field("inches"),
)
_DECISIONS_SETTING: Setting[Mapping[str, Decision]] = Setting("change_decisions", mapping_of(PLAIN), {})


class ComparisonStore:
    """The output directory of `crackline compare`. Decisions outlive a rerun."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._database = Database(directory, path=COMPARISON_DATABASE_PATH)
        self.output_files = OutputFiles(self._database)

    def has_comparison(self) -> bool:
        """Whether a comparison was saved here."""
        return (self.directory / _COMPARISON_PATH).is_file()

    def save_comparison(self, comparison: Comparison) -> None:
        """Replace the stored comparison."""
        data = {"version": VERSION} | _COMPARISON.encode(comparison)
        self.output_files.write_files({_COMPARISON_PATH: json.dumps(data, separators=(",", ":")).encode()})

    def load_comparison(self) -> Comparison:
        """Return the stored comparison with the user's decisions."""
        path = self.directory / _COMPARISON_PATH
        try:
            data = json.loads(path.read_bytes())
            if data["version"] > VERSION:
                raise CracklineError(f"{path}: written by a newer crackline; upgrade crackline")
            comparison = _COMPARISON.decode(data)
        except DECODING_ERRORS as error:
            raise CracklineError(f"{path}: the file is damaged; run `crackline compare` again") from error
        with self._database.transaction() as connection:
            return comparison.apply_decisions(read_setting(connection, _DECISIONS_SETTING))

    def save_decision(self, key: str, decision: Decision) -> Mapping[str, Decision]:
        """Accept or reject the change whose `CrackChange.key` is `key`, and return all decisions."""
        with self._database.transaction(write=True, back_up=True) as connection:
            decisions = {**read_setting(connection, _DECISIONS_SETTING), key: decision}
            write_setting(connection, _DECISIONS_SETTING, decisions)
        return decisions

    def read_image(self, key: str, visit: str) -> bytes:
        """Return one of the aligned images. `visit` is "earlier" or "later"."""
        return (self.directory / get_image_path(key, visit)).read_bytes()
