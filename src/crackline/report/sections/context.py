"""What all sections of a report share: the figures, the options, and the links between sections."""

from dataclasses import dataclass
from functools import cached_property

from crackline.presentation.formatting import UnitFormatter
from crackline.quantities import ElementSummary, FaceSummary, PhotoSummary, SurveySummary
from crackline.quantities.listing import is_annotated
from crackline.report.document import Paper, Text
from crackline.survey import Status, Survey
from crackline.survey.report_details import Details

MAX_FACE_PAGES = 500
"""A page costs about 1 MB of memory to typeset, and all pages share a fixed size for their pictures."""


@dataclass(frozen=True, eq=False)
class ReportContext:
    """`all_pages` gives every face a page even beyond `MAX_FACE_PAGES`."""

    survey: Survey
    summary: SurveySummary
    details: Details
    all_pages: bool = False

    @cached_property
    def formatter(self) -> UnitFormatter:
        return UnitFormatter(self.survey.inches if self.details.inches is None else self.details.inches)

    @property
    def paper(self) -> Paper:
        return self.details.choose_paper(self.formatter.inches)

    @cached_property
    def is_run_active(self) -> bool:
        return self.survey.has_active_run()

    @cached_property
    def face_anchors(self) -> dict[FaceSummary, str]:
        """The faces that have a page: all that the inspector annotated, then the worst."""
        faces = self.summary.faces
        if not self.all_pages and len(faces) > MAX_FACE_PAGES:
            annotated = set(filter(_has_annotations, faces))
            others = sorted(set(faces) - annotated, key=lambda face: (_get_severity_key(face), face.title))
            selected = annotated.union(
                others[::-1][: max(MAX_FACE_PAGES - len(annotated), MAX_FACE_PAGES // 2)]
            )
            faces = [face for face in faces if face in selected]
        return {face: f"face-{number}" for number, face in enumerate(faces, 1)}

    @cached_property
    def element_links(self) -> dict[ElementSummary, Text]:
        """Each element's title, and its anchor if it has a section."""
        elements = self.summary.elements
        unnamed_title = "Other photos" if len(elements) > 1 else "Findings"
        return {
            element: Text(
                element.name or unnamed_title,
                link=f"element-{number}" if self._has_section(element) else None,
            )
            for number, element in enumerate(elements, 1)
        }

    def _has_section(self, element: ElementSummary) -> bool:
        """An element of one face that has no page is fully described by its row in the summary."""
        return len(element.faces) != 1 or element.faces[0] in self.face_anchors

    def link_to_face(self, face: FaceSummary | None, text: str) -> Text:
        return Text(text, link=self.face_anchors.get(face) if face else None)


def format_outcome(photo: PhotoSummary) -> str:
    if photo.is_duplicate:
        return "duplicate"
    return "with cracks" if photo.status is Status.CRACKS else photo.status.value


def _has_annotations(face: FaceSummary) -> bool:
    surface = face.surface
    return bool(surface.note or surface.defects or face.warnings) or any(map(is_annotated, surface.cracks))


def _get_severity_key(face: FaceSummary) -> list[float]:
    worst = face.quantities.cracks.worst
    return list(worst.severity_key) if worst else []
