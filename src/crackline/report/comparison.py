"""The report on two visits: the changes first, then the faces, what was not compared, and the method."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from crackline.comparison import GROWTH, Change, ComparedFace, Comparison, CrackChange
from crackline.comparison.result import CLOSE_UP_SIZE, CloseUp, join_face_name
from crackline.presentation.changes import CHANGE_COLOURS, describe_change, flank_lines, format_total_length
from crackline.presentation.formatting import UnitFormatter, format_count
from crackline.quantities.changes import sum_changes
from crackline.report import document as d
from crackline.report.drawing import TEXT_WIDTH, Drawing, Shape, Strokes
from crackline.report.figures import build_labels, build_scale_bar
from crackline.scale import Scale

type ImageReader = Callable[[str, str], bytes]
"""From an image's key and visit to its JPEG file."""

MAX_CLOSE_UPS = 40
MAX_FACE_MAPS = 30
MAX_TABLE_ROWS = 2000
_MAX_LABELS = 30

_METHOD = [
    "Faces are matched by their surface texture. Each crack is then examined in the photos of both "
    "visits at the same points, with the sharper photo reduced to the other's resolution and blur.",
    "A stretch is new only where the surface around it matches, and the earlier photo could have "
    "shown it. A line that was traced in one visit but is visible in both is not a change.",
    "Widths are means over the stretch that widened, or else over the whole crack. They are not the "
    "governing widths of the inspection reports.",
    "A change is reported only beyond the uncertainty given after ±, which grows with the pixel size and "
    "with differences in light. 'Unchanged' means no growth above the detectable change.",
    "Cracks open and close with temperature and load, and dirt or damp can make one look wider. Check each "
    "change in its close-ups. A rate per year is a straight line through two visits.",
]


def build_comparison_document(comparison: Comparison, read_image: ImageReader) -> d.Document:
    """Return the whole report. It is a draft while any change is unreviewed."""
    details, formatter = comparison.details, UnitFormatter(comparison.inches)
    totals = sum_changes(comparison.changes)
    findings = [row for row in comparison.changes if row.is_finding and row.decision != "rejected"]
    blocks: list[d.Block] = []
    if unreviewed_count := sum(total.unreviewed_count for total in totals.values()):
        text = f"Nobody has reviewed {format_count(unreviewed_count, 'change')}. Some may be false."
        blocks.append(d.Notice("Draft, not to be relied on.", text))
    if not comparison.faces:
        blocks.append(
            d.Notice("Nothing was compared.", "No photo of one visit matches a photo of the other.")
        )
    blocks += [
        d.DefinitionList(_list_particulars(comparison)),
        d.Heading("Summary", 1, "summary"),
        d.KeyFigures([(kind.capitalize(), f"{totals[kind].count:,}", "") for kind in GROWTH]),
        d.Table(
            [
                d.Column("Change", flexible=True),
                d.Column("Cracks", numeric=True),
                d.Column("Length", numeric=True),
            ],
            [
                [_make_change_cell(kind), f"{total.count:,}", format_total_length(total, formatter)]
                for kind, total in totals.items()
            ],
            footnote="For longer cracks the length is what was added. Rejected changes count as unchanged.",
        ),
        *_build_findings(comparison, findings, read_image, formatter),
        *_build_maps(comparison, read_image, formatter),
        *_build_unmatched(comparison),
        d.Heading("Method and limits", 1, "method"),
        d.BulletList(_METHOD),
        d.Signature([("Inspector", details.inspector), ("Signature", ""), ("Date", "")]),
    ]
    paper = details.choose_paper(formatter.inches)
    title, is_draft = "Changes between two visits", bool(unreviewed_count)
    return d.Document(
        title, details.structure, details.inspector, is_draft, paper, blocks, None, details.job_number
    )


def group_by_face(comparison: Comparison) -> dict[ComparedFace, list[CrackChange]]:
    """Return the cracks that lie on each compared face, findings first."""

    def get_location(row: CrackChange) -> tuple[str, str]:
        return row.element, row.face

    drawn = sorted((row for row in comparison.changes if row.lines_xy), key=get_location)
    rows = {location: list(group) for location, group in groupby(drawn, get_location)}
    return {face: rows.get((face.element, face.name), []) for face in comparison.faces}


def draw_change_map(
    face: ComparedFace, changes: Sequence[CrackChange], read_image: ImageReader, formatter: UnitFormatter
) -> Drawing:
    """Draw every crack over the later image: the changed stretches thick, in their kind's colour."""
    zoom = TEXT_WIDTH / max(face.size)
    size = np.multiply(face.size, zoom)
    findings = [
        row for row in changes if row.is_finding and row.decision != "rejected" and row.changed_lines_xy
    ]
    shapes: list[Shape] = []
    for kind in reversed(Change):
        if kind in (Change.UNCHANGED, Change.NOT_COMPARABLE):
            is_kind = kind is Change.NOT_COMPARABLE
            lines = [
                xy
                for row in changes
                if (row.change is Change.NOT_COMPARABLE) == is_kind
                for xy in row.lines_xy
            ]
            shapes.append(Strokes([xy * zoom for xy in lines], CHANGE_COLOURS[kind], 1.2))
        else:
            lines = [xy for row in findings if row.change is kind for xy in row.changed_lines_xy]
            shapes.append(Strokes([xy * zoom for xy in lines], CHANGE_COLOURS[kind], 3.0))
    obstacles = [xy * zoom for row in changes for xy in row.lines_xy]
    if labelled := findings[:_MAX_LABELS]:
        longest_lines = (max(row.changed_lines_xy, key=len) for row in labelled)
        anchors_xy = np.array([xy[len(xy) // 2] * zoom for xy in longest_lines])
        shapes += build_labels([str(row.number) for row in labelled], anchors_xy, obstacles, size)
    scale = Scale.uniform(face.mm_per_px) if face.mm_per_px else None
    shapes.append(build_scale_bar(scale, None, zoom, size[0], formatter))
    description = f"Changes on {join_face_name(face.element, face.name)}"
    return Drawing(tuple(size.tolist()), description, read_image(face.key, "later"), shapes)


def _make_change_cell(change: Change) -> d.Text:
    return d.Text(change.capitalize(), CHANGE_COLOURS[change])


def _list_particulars(comparison: Comparison) -> list[tuple[str, d.Cell]]:
    def describe_visit(name: str, attribute: str) -> str:
        times = [time for row in comparison.changes if (time := getattr(row, attribute))]
        dates = (
            " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (min(times), max(times))))
            if times
            else ""
        )
        return f"{name}, {dates or 'date unknown'}"

    rows = [
        ("Client", comparison.details.client),
        ("Earlier visit", describe_visit(comparison.earlier_name, "earlier_time")),
        ("Later visit", describe_visit(comparison.later_name, "later_time")),
        (
            "Faces",
            f"{len(comparison.faces):,} compared, {len(comparison.unmatched_faces):,} without a partner",
        ),
    ]
    return [(caption, text) for caption, text in rows if text]


def _build_findings(
    comparison: Comparison, findings: Sequence[CrackChange], read_image: ImageReader, formatter: UnitFormatter
) -> Iterator[d.Block]:
    if not findings:
        return
    yield d.Heading("Changes", 1, "changes")
    scales = {(face.element, face.name): face.mm_per_px for face in comparison.faces}
    cards = []
    for row in findings[:MAX_CLOSE_UPS]:
        if row.close_up:
            location = [
                ("Face", join_face_name(row.element, row.face)),
                ("Crack", row.crack_id),
                ("Review", row.decision),
            ]
            titles = (
                d.Text(f"{row.number}. Earlier visit"),
                d.Text(f"{row.number}. Later visit: {row.change}", CHANGE_COLOURS[row.change]),
            )
            for visit, title, lines in zip(
                ("earlier", "later"), titles, (location, describe_change(row, formatter)), strict=True
            ):
                image = read_image(row.close_up.key, visit)
                shapes = _mark_close_up(
                    row.close_up, row.change, scales.get((row.element, row.face)), formatter
                )
                drawing = Drawing(CLOSE_UP_SIZE, f"Crack {row.crack_id}, {visit} visit", image, shapes)
                cards.append(d.Card(title, drawing, d.DefinitionList(list(lines))))
    yield d.Gallery(cards)
    if others := findings[MAX_CLOSE_UPS:]:
        yield d.Heading("Further changes")
        rows: list[list[d.Cell]] = [
            [
                join_face_name(row.element, row.face),
                str(row.number),
                _make_change_cell(row.change),
                "; ".join(f"{caption}: {text}" for caption, text in describe_change(row, formatter)),
            ]
            for row in others[:MAX_TABLE_ROWS]
        ]
        columns = [
            d.Column("Face", width_mm=35),
            d.Column("No.", numeric=True),
            d.Column("Change"),
            d.Column("Figures", flexible=True),
        ]
        yield d.Table(
            columns, rows, footnote="changes.csv lists every crack, and images/ holds every close-up."
        )


def _mark_close_up(
    close_up: CloseUp, change: Change, mm_per_px: float | None, formatter: UnitFormatter
) -> list[Shape]:
    scale = Scale.uniform(mm_per_px) if mm_per_px else None
    bar = build_scale_bar(scale, None, 1 / close_up.face_px_per_px, CLOSE_UP_SIZE[0], formatter)
    return [Strokes(flank_lines(close_up.lines_xy), CHANGE_COLOURS[change], 1.5, dashed=True), bar]


def _build_maps(
    comparison: Comparison, read_image: ImageReader, formatter: UnitFormatter
) -> Iterator[d.Block]:
    faces = group_by_face(comparison)
    if not faces:
        return
    yield d.Heading("Change maps", 1, "maps", new_page=True)
    if len(faces) > MAX_FACE_MAPS:
        yield d.Paragraph(f"The {MAX_FACE_MAPS} faces with most changes. maps/ holds all {len(faces):,}.")
    legend = list(map(_make_change_cell, Change))
    for face in sorted(faces, key=lambda face: -sum(row.is_finding for row in faces[face]))[:MAX_FACE_MAPS]:
        yield d.Heading(
            f"{join_face_name(face.element, face.name)} (earlier: {', '.join(face.earlier_faces)})"
        )
        yield d.Figure(draw_change_map(face, faces[face], read_image, formatter), legend, max_height_mm=105)


def _build_unmatched(comparison: Comparison) -> Iterator[d.Block]:
    if faces := comparison.unmatched_faces:
        yield d.Heading("Faces without a partner", 1, "unmatched")
        yield d.Table(
            [d.Column("Visit"), d.Column("Face", flexible=True), d.Column("Photos", numeric=True)],
            [[face.visit, join_face_name(face.element, face.name), str(len(face.photos))] for face in faces],
            footnote="The other visit has no photo that matches them, so their cracks are not comparable.",
        )
