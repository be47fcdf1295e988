"""The page on which the changes between two visits are accepted or rejected."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, Query
from fastapi.responses import JSONResponse, Response

from crackline.comparison import Comparison, CrackChange, Decision
from crackline.comparison.result import CLOSE_UP_SIZE, join_face_name
from crackline.comparison.storage import ComparisonStore
from crackline.errors import CracklineError
from crackline.export.comparison import write_comparison_outputs
from crackline.geometry.polylines import Floats
from crackline.presentation.changes import CHANGE_COLOURS, describe_change, flank_lines, format_total_length
from crackline.presentation.formatting import UnitFormatter
from crackline.quantities.changes import sum_changes
from crackline.review.auth import AccessTokens
from crackline.review.base_app import STATIC_DIRECTORY, create_base_app
from crackline.review.output_updater import OutputUpdater
from crackline.review.validation import RequestBody


class DecisionBody(RequestBody):
    key: str
    decision: Decision


def create_comparison_app(store: ComparisonStore, tokens: AccessTokens) -> FastAPI:
    """Return the page and its API for one output directory of `crackline compare`."""
    store.load_comparison()  # a damaged file is reported before the browser opens
    router, updater = APIRouter(), OutputUpdater(partial(write_comparison_outputs, store))

    @router.get("/comparison")
    def get_comparison() -> Response:
        return JSONResponse(_serialize_comparison(store.load_comparison()))

    @router.get("/image")
    def get_image(
        key: Annotated[str, Query(pattern="^[0-9a-f]+$")], visit: Literal["earlier", "later"]
    ) -> Response:
        return Response(store.read_image(key, visit), media_type="image/jpeg")

    @router.post("/decision")
    def post_decision(body: DecisionBody) -> Response:
        comparison = store.load_comparison()
        if not any(row.key == body.key and row.is_finding for row in comparison.changes):
            raise CracklineError(
                "The comparison was run again and no longer has this change; reload the page."
            )
        decisions = store.save_decision(body.key, body.decision)
        updater.schedule()
        return JSONResponse(_serialize_comparison(comparison.apply_decisions(decisions)))

    @router.get("/report.pdf")
    def get_report() -> Response:
        updater.cancel()
        write_comparison_outputs(store)
        return Response((store.directory / "report.pdf").read_bytes(), media_type="application/pdf")

    @asynccontextmanager
    async def update_on_exit(app: FastAPI) -> AsyncGenerator[None]:
        yield
        updater.stop()

    return create_base_app(tokens, [router], STATIC_DIRECTORY / "comparison", update_on_exit)


def _serialize_comparison(comparison: Comparison) -> dict[str, Any]:
    formatter = UnitFormatter(comparison.inches)
    return {
        "earlier": comparison.earlier_name,
        "later": comparison.later_name,
        "totals": [
            {
                "change": kind,
                "colour": CHANGE_COLOURS[kind],
                "count": total.count,
                "length": format_total_length(total, formatter),
            }
            for kind, total in sum_changes(comparison.changes).items()
        ],
        "faces": [
            {"name": join_face_name(face.element, face.name), "image": face.key, "size": face.size}
            for face in comparison.faces
        ],
        "unmatched": [
            f"{join_face_name(face.element, face.name)} ({face.visit})" for face in comparison.unmatched_faces
        ],
        "findings": [_serialize_finding(row, formatter) for row in comparison.changes if row.is_finding],
    }


def _serialize_finding(row: CrackChange, formatter: UnitFormatter) -> dict[str, Any]:
    return {
        "key": row.key,
        "number": row.number,
        "change": row.change,
        "colour": CHANGE_COLOURS[row.change],
        "face": join_face_name(row.element, row.face),
        "decision": row.decision,
        "figures": [("Crack", row.crack_id), *describe_change(row, formatter)],
        "face_lines": _serialize_lines(row.changed_lines_xy),
        "image": row.close_up and row.close_up.key,
        "size": CLOSE_UP_SIZE,
        "lines": _serialize_lines(flank_lines(row.close_up.lines_xy) if row.close_up else ()),
    }


def _serialize_lines(lines_xy: Sequence[Floats]) -> list[Any]:
    return [line_xy.round(1).tolist() for line_xy in lines_xy]
