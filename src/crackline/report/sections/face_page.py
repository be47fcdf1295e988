"""The page of one face: its map, and its cracks, defects and photos in tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from crackline.grading import Rule
from crackline.mapping import Face, load_face, render_face
from crackline.photo.jpeg import encode_jpeg
from crackline.presentation.formatting import (
    UNGRADED,
    UnitFormatter,
    format_count,
    format_position,
)
from crackline.quantities import FaceSummary, select_listed_cracks
from crackline.quantities.faces import is_plain_photo
from crackline.report import document as d
from crackline.report.drawing import TEXT_WIDTH
from crackline.report.figures import draw_overview, get_rank_colour, shrink_jpeg
from crackline.report.sections.face_tables import (
    build_crack_table,
    build_defect_table,
    build_photo_table,
    extract_long_remarks,
    format_capture_time,
)
from crackline.survey import PhotoRecord, Survey
from crackline.survey.position import get_lonlat
from crackline.survey.report_details import Details

# Shared by all pages, so that a report of any size can be e-mailed.
TOTAL_IMAGE_BYTES = 7_500_000
TOTAL_CRACK_ROWS = 6_000
MIN_CRACK_ROWS = 3
"""Per face."""
MAX_CRACK_ROWS = 100
"""Per photo of a face."""
MOSAIC_SIDE_PX = 1600

# Heights on paper, for fitting the map and its tables on one page.
_ROW_HEIGHT_MM = 4.85
_TITLE_AND_LEGEND_HEIGHT_MM = 33.0
_MIN_MAP_HEIGHT_MM, _MAX_MAP_HEIGHT_MM = 85.0, 170.0
_REMARK_CHARACTERS_PER_LINE = 24
_TEXT_CHARACTERS_PER_LINE = 110


@dataclass(frozen=True)
class FacePage:
    """The input of one page. It is sent to a worker process."""

    summary: FaceSummary
    records: list[PhotoRecord]


@dataclass(frozen=True)
class PageOptions:
    details: Details
    formatter: UnitFormatter
    paper: d.Paper
    page_count: int


def build_face_page(survey: Survey, options: PageOptions, page: FacePage) -> list[d.Block]:
    """Return the blocks below the face's heading."""
    summary, surface, formatter = page.summary, page.summary.surface, options.formatter
    face = load_face(survey, summary.layout)
    max_rows = min(
        max(TOTAL_CRACK_ROWS // options.page_count, MIN_CRACK_ROWS), MAX_CRACK_ROWS * len(face.views)
    )
    listing = select_listed_cracks(surface.cracks, options.details, max_rows)

    blocks: list[d.Block] = [d.Notice("Check:", f"{warning}.") for warning in summary.warnings]
    if not surface.is_assessed:
        blocks.append(d.Notice("Could not be assessed:", f"{surface.reason}. Cracks may be missing."))
    properties = d.DefinitionList(
        [row for row in _list_properties(page, face.inspection.rule, formatter) if row[1]]
    )
    findings = [
        build_crack_table(face, listing, options.details, formatter),
        build_defect_table(summary, formatter),
    ]
    tables: list[d.Table | d.DefinitionList] = []
    for table, remarks in map(extract_long_remarks, findings):
        tables += (block for block in (table, d.DefinitionList(remarks)) if block.rows)
    if len(page.records) > 1:
        tables.append(build_photo_table(summary, page.records))

    if is_plain_photo(face):
        jpeg = survey.get_preview_path(page.records[0]).read_bytes()
    else:
        jpeg = encode_jpeg(render_face(survey, face, MOSAIC_SIDE_PX))
    jpeg = shrink_jpeg(jpeg, TOTAL_IMAGE_BYTES / options.page_count)
    page_width_mm, page_height_mm = d.compute_text_area_mm(options.paper)
    free_mm = (
        page_height_mm
        - _TITLE_AND_LEGEND_HEIGHT_MM
        - (3 * len(blocks) + len(properties.rows)) * _ROW_HEIGHT_MM
    )
    # The map takes the height that the tables leave, unless they need a second page anyway.
    if free_mm - (tables_mm := sum(map(_estimate_line_count, tables)) * _ROW_HEIGHT_MM) >= _MIN_MAP_HEIGHT_MM:
        free_mm -= tables_mm
    height_mm = min(max(free_mm, _MIN_MAP_HEIGHT_MM), _MAX_MAP_HEIGHT_MM)
    max_height = TEXT_WIDTH * height_mm / page_width_mm
    drawing = draw_overview(jpeg, face.inspection, surface.cracks, listing.cracks, formatter, max_height)
    return [*blocks, properties, d.Figure(drawing, _build_legend(face, summary)), *tables]


def _estimate_line_count(table: d.Table | d.DefinitionList) -> float:
    """Return the table's height in rows. A wrapped line is lower than a row, which has padding."""
    if isinstance(table, d.DefinitionList):
        return 0.5 + sum(math.ceil(len(str(text)) / _TEXT_CHARACTERS_PER_LINE) for _, text in table.rows)
    wrapped_lines = sum(
        max(math.ceil(len(str(row[-1])) / _REMARK_CHARACTERS_PER_LINE) - 1, 0) for row in table.rows
    )
    return (
        1.7
        + len(table.rows)
        + 0.7 * (wrapped_lines + math.ceil(len(table.footnote) / _TEXT_CHARACTERS_PER_LINE))
    )


def _list_properties(
    page: FacePage, rule: Rule | None, formatter: UnitFormatter
) -> Iterator[tuple[str, d.Cell]]:
    summary, surface, record = page.summary, page.summary.surface, page.records[0]
    if len(page.records) == 1:
        device = f"{record.camera.model}, " if record.camera.model else ""
        size = f"{record.width:,} \N{MULTIPLICATION SIGN} {record.height:,} px"
        yield "Taken", d.Text(format_capture_time(record) or "time not recorded", aside=f"({device}{size})")
        yield "Position", _format_photo_position(record)
        yield "Not joined", summary.layout.reason
    else:
        yield "Mapped from", f"{len(page.records):,} overlapping photos, listed below"
    if surface.mm_per_px is None:
        yield "Scale", ": ".join(filter(None, ("none, so sizes are in pixels", record.no_scale_reason)))
    else:
        text = f"{formatter.format_precise(surface.mm_per_px)} per pixel ± {surface.scale_error:.1%}"
        yield "Scale", d.Text(text, aside=f"({surface.scale_source})")
        yield "Scale check", record.scale_decision.message if len(page.records) == 1 else ""
    coverage = formatter.format_coverage(summary.quantities)
    yield "Assessed", "; ".join(filter(None, (coverage, surface.reason if surface.is_assessed else "")))
    yield "Found", _describe_findings(summary, formatter)
    if rule and summary.quantities.cracks.length_mm:
        yield "By grade", formatter.format_grade_lengths(summary.quantities.cracks, rule)
    if summary.outvoted_count:
        lines = format_count(summary.outvoted_count, "faint line")
        yield "Left out", f"{lines} that other photos of the same place do not show"
    yield "Note", surface.note


def _format_photo_position(record: PhotoRecord) -> d.Cell:
    if (lonlat := get_lonlat(record)) is None:
        return ""
    if record.georeference and record.georeference.on_earth:
        return d.Text(format_position(*lonlat), aside="(the centre, WGS 84)")
    altitude = "" if record.camera.altitude_m is None else f", altitude {record.camera.altitude_m:.0f} m"
    return d.Text(format_position(*lonlat), aside=f"(the camera's GPS{altitude})")


def _describe_findings(summary: FaceSummary, formatter: UnitFormatter) -> str:
    surface, totals = summary.surface, summary.quantities.cracks
    if not totals.count:
        return (
            f"no cracks; {'reviewed' if surface.reviewed else 'not reviewed'}" if surface.is_assessed else ""
        )
    review = f"{totals.unreviewed_count:,} unreviewed" if totals.unreviewed_count else "reviewed"
    text = f"{format_count(totals.count, 'crack')} ({review}), {formatter.format_total_length(totals)}"
    if surface.length_m_per_m2 is not None:
        text += f" ({formatter.format_density(surface.length_m_per_m2)})"
    if surface.spacing_mm is not None:
        text += f", about {formatter.format_distance(surface.spacing_mm)} apart"
    return f"{text}: {surface.spacing_grade} by spacing" if surface.spacing_grade else text


def _build_legend(face: Face, summary: FaceSummary) -> list[d.Text]:
    rule, totals = face.inspection.rule, summary.quantities.cracks
    legend = [
        d.Text(rule.grades[rank] if rule and rank is not None else UNGRADED, get_rank_colour(rank, rule))
        for rank in sorted(totals.count_by_rank, key=lambda rank: 1 if rank is None else -rank)
    ]
    notes = {
        "Numbers point to the widest place.": totals.count,
        "Dashed: unreviewed.": totals.unreviewed_count,
        "Shaded, D: other defects.": summary.surface.defects,
        "Pale: outside the inspected surface.": face.inspection.outline_xy is not None,
    }
    return legend + [d.Text(note) for note, applies in notes.items() if applies]
