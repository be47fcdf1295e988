"""What the inspector enters for the report: its heading, and the size and recommendation of each element."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from crackline.errors import CracklineError
from crackline.scale import parse_length_mm
from crackline.scale.units import MM_PER_FOOT
from crackline.survey.records import PhotoRecord

SizeUnit = Literal["ft", "m", "ft²", "m²"]

_AREA_PATTERN = re.compile(
    r"(?P<number>[\d.,]+) ?(?:(?:sq\.? ?|square )(?P<prefixed>[a-z]+)\.?|(?P<suffixed>[a-z]+)\^?2|(?P<sf>sf))"
)
_METRE_PATTERN = re.compile(r"m|met(?:er|re)s?")
_FOOT_PATTERN = re.compile(r"ft|foot|feet")


@dataclass(frozen=True)
class Details:
    """The report's heading and options.

    Attributes:
        inches: Overrides the survey's units.
        paper: Defaults to letter with inches, and otherwise to A4.
        inspection_date: An ISO date such as 2026-09-14, or any other text, which is printed as it is.
        min_length_mm: Shorter cracks are totalled but not listed one by one.
        min_width_mm: The same for cracks whose maximum width is smaller.
    """

    title: str = "Crack inspection report"
    structure: str = ""
    inspector: str = ""
    inches: bool | None = None
    paper: Literal["a4", "letter"] | None = None
    client: str = ""
    job_number: str = ""
    inspection_date: str = ""
    min_length_mm: float = 25.0
    min_width_mm: float = 0.05

    def choose_paper(self, inches: bool) -> Literal["a4", "letter"]:
        """Return `paper`, or the default for a report in these units."""
        return self.paper or ("letter" if inches else "a4")


@dataclass(frozen=True)
class ElementSize:
    """An element's total quantity, as on an inspection form.

    Attributes:
        vertical: Whether a length runs up the photos, as a column's does, instead of across them.
    """

    quantity: float
    unit: SizeUnit
    vertical: bool = False

    @property
    def is_area(self) -> bool:
        return self.unit.endswith("²")

    @property
    def unit_length_mm(self) -> float:
        """The length of one unit, or the side of one square unit."""
        return MM_PER_FOOT if self.unit.startswith("ft") else 1000.0

    def __str__(self) -> str:
        """The text that `parse_element_size` reads back."""
        return f"{self.quantity:.10g} {self.unit}{' high' if self.vertical else ''}"


@dataclass(frozen=True)
class ElementDetails:
    size: ElementSize | None = None
    recommendation: str = ""


def replace_element_details(
    elements: Mapping[str, ElementDetails], name: str, **fields: Any
) -> Mapping[str, ElementDetails]:
    """Return `elements` with `fields` of the element `name` replaced."""
    return {**elements, name: replace(elements.get(name, ElementDetails()), **fields)}


def follow_renamed_elements(
    elements: Mapping[str, ElementDetails], before: Iterable[PhotoRecord], after: Iterable[PhotoRecord]
) -> Mapping[str, ElementDetails]:
    """Return `elements` rekeyed for each one whose photos have all moved to one other directory.

    Details never replace those of an element that stays where it is.
    """
    elements_by_photo: dict[str, set[str]] = defaultdict(set)
    destinations: dict[str, set[str]] = defaultdict(set)
    for record in after:
        elements_by_photo[record.photo_id].add(record.element)
    for record in before:
        destinations[record.element] |= elements_by_photo[record.photo_id]
    moves = {name: min(targets) for name in elements if len(targets := destinations[name]) == 1}
    renamed = {name: details for name, details in elements.items() if moves.get(name, name) == name}
    for name, target in moves.items():
        renamed.setdefault(name if target in renamed else target, elements[name])
    return renamed


def parse_element_size(text: str) -> ElementSize:
    """Parse a length or an area in metres or feet. A length followed by `high` is vertical.

    >>> [str(parse_element_size(text)) for text in ("40ft", "12,5 m2", "1200 sq ft", "6 m high", "7' 6 in")]
    ['40 ft', '12.5 m²', '1200 ft²', '6 m high', '7.5 ft']
    """
    normalized = " ".join(text.replace("²", "2").lower().split())
    area = _AREA_PATTERN.fullmatch(unicodedata.normalize("NFKC", normalized))
    error = CracklineError(
        "element size must be a positive length or area such as 12 m, 40 ft, 85 m2 or 900 ft2, "
        f"got {text[:100]!r}"
    )
    if area:
        unit_name = area["prefixed"] or area["suffixed"] or "ft"
        if not (_METRE_PATTERN.fullmatch(unit_name) or _FOOT_PATTERN.fullmatch(unit_name)):
            raise error
        # The length parser resolves decimal commas and thousands separators.
        size = ElementSize(parse_length_mm(area["number"]), "ft²" if unit_name.startswith("f") else "m²")
    else:
        length_text = re.sub(r"(?<![a-z])lf\b", "ft", normalized.removesuffix(" high"))
        try:
            length_mm = parse_length_mm(length_text, default_unit=None)
        except CracklineError as cause:
            raise (cause if "ambiguous" in str(cause) else error) from None
        is_metric = "m" in length_text
        quantity = round(length_mm / (1000 if is_metric else MM_PER_FOOT), 6)
        size = ElementSize(quantity, "m" if is_metric else "ft", normalized.endswith(" high"))
    if not 0 < size.quantity < math.inf:
        raise error
    return size
