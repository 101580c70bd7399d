"""A memory that a recall considers, and the properties of its text that ranking uses."""

import calendar
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from citewell_knowledge.memories.periods import find_period

_HEADER_LENGTH = 70
# Such as "[8 May 2023] Ana: ", with which clients store the turns of a conversation.
_HEADER_PATTERN = re.compile(rf"[^\n]{{1,{_HEADER_LENGTH}}}?(?:: |：)")
_YEAR_PATTERN = re.compile(r"(?:19|20)\d\d")
_NON_NAMES = [
    *calendar.month_name[1:],
    *calendar.month_abbr[1:],
    *calendar.day_name,
    "On",
    "At",
    "Date",
    "Session",
]
_NAME_PATTERN = re.compile(rf"\b(?!(?:{'|'.join(_NON_NAMES)})\b)[A-Z][a-z]+\b")
# Maps ASCII letters to lower case, keeps digits, and maps every other byte to a space.
_WORD_TABLE = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256)).lower()


def extract_ascii_words(text: str) -> frozenset[bytes]:
    """Return the lower-case runs of ASCII letters and digits. A look-up in them is much faster than a pattern."""
    return frozenset(text.encode().translate(_WORD_TABLE).split())


_FIRST_PERSON_WORDS = extract_ascii_words("i my me mine we our us")


def is_first_person(text: str, words: frozenset[bytes]) -> bool:
    return "我" in text or not words.isdisjoint(_FIRST_PERSON_WORDS)


@dataclass(slots=True)
class Candidate:
    id: str
    version: int
    valid_from: datetime
    segment_id: int
    text: str
    restated_at: datetime | None = None
    # These three are 0 for a memory that the search did not return.
    relevance: float = 0
    fusion_score: float = 0
    similarity: float = 0
    outdated_by: str | None = None
    header: str = field(init=False)
    body: str = field(init=False)
    body_words: frozenset[bytes] = field(init=False)
    # The first name in the text, which is the speaker's if the memory is a turn of a dialogue.
    speaker: str = field(init=False)
    # The full date in the header, or else `valid_from`.
    stated_at: datetime = field(init=False)
    # The time that decides a conflict.
    last_stated_at: datetime = field(init=False)

    def __post_init__(self) -> None:
        header, name = _HEADER_PATTERN.match(self.text), _NAME_PATTERN.search(self.text, 0, _HEADER_LENGTH)
        self.header, self.speaker = header[0] if header else "", name[0] if name else ""
        self.body = self.text[len(self.header) :]
        self.body_words = extract_ascii_words(self.body)
        period = _YEAR_PATTERN.search(self.header) and find_period(self.header, self.valid_from)
        if period and period.end - period.start == timedelta(days=1):
            self.stated_at = self.last_stated_at = period.start
        else:
            self.stated_at = self.valid_from.astimezone(UTC)
            self.last_stated_at = self.restated_at or self.stated_at
