"""The reasons for which a width is unreliable."""

from enum import StrEnum


class Flag(StrEnum):
    """A reason for which a width is unreliable. A flag outside `ADVISORY_FLAGS` suppresses the grade."""

    TOO_COARSE = "too coarse"
    TOO_BLURRED = "too blurred"
    CLIPPED = "beside clipped pixels"
    FILLED = "pale or filled"
    FAINT = "too faint"
    UNCLEAR_EDGES = "unclear edges"
    UNRESOLVED = "narrower than the blur"
    FAR_FROM_CARD = "far from the card"
    MIXED_SCALE = "one scale for unlike photos"


ADVISORY_FLAGS = frozenset({Flag.UNCLEAR_EDGES, Flag.UNRESOLVED, Flag.FAR_FROM_CARD, Flag.MIXED_SCALE})
