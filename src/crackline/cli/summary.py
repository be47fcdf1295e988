"""The summary that `crackline detect` prints when it has finished."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crackline.presentation.condition_states import list_condition_state_notes
from crackline.presentation.formatting import (
    UnitFormatter,
    format_count,
    format_quantity,
)
from crackline.quantities import ElementSummary, FaceSummary, PhotoSummary, SurveySummary
from crackline.survey import RunResult, Status, Survey

MAX_LISTED = 10
_STATUS_LABELS = {Status.CRACKS: "with cracks", Status.NO_CRACKS: "with no cracks"}


def print_summary(survey: Survey, run: RunResult, summary: SurveySummary) -> int:
    """Print the outcome of the run's photos and the totals of the survey, and return the exit status."""
    photos = [summary.photos[record.name] for record in run.records if record.name in summary.photos]
    formatter = UnitFormatter(survey.inches)
    lines = [*_describe_photos(photos, run.unchanged_count)]
    if earlier_count := len(summary.photos) - len(photos):
        lines.append(f"The results also hold {format_count(earlier_count, 'photo')} from earlier runs.")
    if summary.faces:
        lines += _describe_faces(summary.elements)
        lines += _describe_findings(summary, formatter)
        lines += _describe_scales(summary.faces)
        lines += _describe_grades(summary, formatter)
    directory = str(survey.output_directory)
    lines += (
        *run.messages,
        f"Results are in {directory}: overlays, masks, maps, elements.csv and the other tables.",
    )
    if summary.faces:
        lines.append(
            f"Check them with: crackline review {f'"{directory}"' if ' ' in directory else directory}"
        )
    print("\n".join(lines))
    return 1 if any(photo.status is Status.FAILED for photo in photos) else 0


def _describe_photos(photos: Sequence[PhotoSummary], unchanged_count: int) -> Iterator[str]:
    statuses = Counter(photo.status for photo in photos)
    counts = ", ".join(f"{statuses[s]} {_STATUS_LABELS.get(s, s)}" for s in Status if statuses[s])
    unchanged = f" ({unchanged_count} unchanged since the last run)" if unchanged_count else ""
    yield f"{format_count(len(photos), 'photo')}: {counts}{unchanged}."
    problems = [
        f"{photo.record.name} {'was partly assessed' if photo.is_assessed else photo.status}: {photo.reason}"
        for photo in sorted(photos, key=lambda photo: photo.is_assessed)
        if photo.surface and photo.reason
    ]
    yield from _truncate_lines(problems)


def _describe_faces(elements: Sequence[ElementSummary]) -> Iterator[str]:
    faces = [face for element in elements for face in element.faces]
    if mosaics := [face for face in faces if len(face.layout.photos) > 1]:
        photo_count = sum(len(face.layout.photos) for face in mosaics)
        yield f"{photo_count:,} overlapping photos were joined into {format_count(len(mosaics), 'face')}."
    if unjoined := [face for face in faces if face.layout.reason]:
        yield f"Joined to no other, so each a face of its own: {format_count(len(unjoined), 'photo')}."
        # Among photos that do not overlap at all, the reasons are of no interest.
        mapped_elements = {face.layout.element for face in mosaics}
        yield from _truncate_lines(
            [
                f"{face.title}: {face.layout.reason}"
                for face in unjoined
                if face.layout.element in mapped_elements or len(unjoined) <= 3
            ]
        )
    yield from _truncate_lines([f"{face.title}: {warning}" for face in faces for warning in face.warnings])


def _describe_findings(summary: SurveySummary, formatter: UnitFormatter) -> Iterator[str]:
    quantities = summary.quantities
    if widest := quantities.cracks.widest:
        length = formatter.format_total_length(quantities.cracks)
        yield (
            f"{format_count(quantities.cracks.count, 'crack')}, {length}, each counted once. "
            f"The widest is {formatter.format_max_width(widest)}, in {widest.photos[0]}."
        )
    if quantities.defect_count:
        yield f"Other defects: {quantities.defect_count:,}."
    if coverage := formatter.format_coverage(quantities):
        yield f"Assessed: {coverage}."


def _describe_scales(faces: Sequence[FaceSummary]) -> Iterator[str]:
    photo_counts: Counter[str] = Counter()
    for face in faces:
        photo_counts[face.surface.scale_source] += len(face.layout.photos)
    if photo_counts.keys() == {""}:
        yield "No scale, so results are in pixels and ungraded. Give one with --mm-per-px, or see --help."
        return
    for source, count in photo_counts.most_common(MAX_LISTED):
        yield f"Scale of {format_count(count, 'photo')}: {source or 'none'}."


def _describe_grades(summary: SurveySummary, formatter: UnitFormatter) -> Iterator[str]:
    totals, rule = summary.quantities.cracks, summary.rule
    if totals.length_mm is not None and rule is None:
        yield "No grades: pick a rule with --rule."
    elif totals.length_mm is not None and rule:
        yield f"Length by suggested grade, by {rule.title}: {formatter.format_grade_lengths(totals, rule)}."
        for grade, count in summary.quantities.surface_count_by_spacing_grade.items():
            yield f"On {format_count(count, 'face')} the spacing of the cracks suggests {grade}."
    for element in summary.elements:
        if size := element.details.size:
            states = element.condition_states.states if element.condition_states else []
            quantities = ", ".join(
                f"{s.state} {format_quantity(s.quantity)} ({s.percentage:g}%)" for s in states
            )
            sentences = (quantities and f"{quantities}.", *list_condition_state_notes(element))
            yield f"{element.name or 'The element'}, {size}: {' '.join(filter(None, sentences))}"


def _truncate_lines(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:MAX_LISTED])
    if len(lines) > MAX_LISTED:
        yield f"  and {len(lines) - MAX_LISTED:,} more: see photos.csv"
