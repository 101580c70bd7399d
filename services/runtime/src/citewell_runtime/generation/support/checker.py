"""Decides whether passages support the numbers, dates and names of a sentence."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import cached_property

from citewell_contracts.runtime.answers import Citation
from citewell_runtime.generation.support.names import NameSource, extract_missing_names
from citewell_runtime.generation.support.values import extract_claimed_values, extract_source_keys

_LIST_NUMBER_PATTERN = re.compile(
    r"^[\s#*>-]*(?:step )?\d{1,2}(?:[.):：]\**\s|、)", re.IGNORECASE | re.MULTILINE
)
_LOCATOR_PATTERN = re.compile(
    r"\b(?:pages?|pp?\.|paragraphs?|passages?|slides?) ?\d+(?:[-–]\d+)?|第 ?\d+ ?[页段]", re.IGNORECASE
)
_NEGATION_PATTERN = re.compile(r"\b(?:no|not|cannot|never)\b|n['’]t\b|[不没未无]", re.IGNORECASE)


class SupportChecker:
    def __init__(self, passages: Mapping[int, Citation], question: str, instructions: str = "") -> None:
        self.passages = passages
        self._question, self._instructions = question, instructions

    def find_unsupported_values(self, sentence: str, cited_numbers: Collection[int]) -> list[str]:
        """Return the numbers, dates and names of `sentence` that the passages `cited_numbers` lack."""
        sentence = _LOCATOR_PATTERN.sub("", _LIST_NUMBER_PATTERN.sub("", sentence))
        source_text = self._join_passages(cited_numbers)
        is_negated = _NEGATION_PATTERN.search(sentence) is not None
        source_keys = extract_source_keys(source_text)
        # Without its year, the day of such a date would support any equal number.
        for date in (datetime.now(UTC), *(self.passages[number].modified_at for number in cited_numbers)):
            if date and str(date.year) in sentence:
                source_keys |= extract_source_keys(date.date().isoformat())
        values = extract_claimed_values(sentence)
        missing_values = [value for value in values if not value.keys & source_keys]
        # A sentence may repeat the user's figure to reject it, or to apply a figure of the passage to it.
        if is_negated or len(missing_values) < len(values):
            question_keys = extract_source_keys(self._question)
            missing_values = [value for value in missing_values if not value.keys & question_keys]
        missing_names = [
            name
            for name in extract_missing_names(sentence, NameSource(source_text))
            if not self._is_given_name(name, is_negated)
        ]
        return list(dict.fromkeys([value.text for value in missing_values] + missing_names))

    def _is_given_name(self, name: str, is_negated: bool) -> bool:
        """Return whether `name` needs no citation, like that of an organization whose passage says "we"."""
        if NameSource(self._instructions).contains_name(name):
            return True
        is_in_question = NameSource(self._question).contains_name(name)
        return is_in_question and (is_negated or self._all_passages.contains_name(name))

    @cached_property
    def _all_passages(self) -> NameSource:
        return NameSource(self._join_passages(self.passages))

    def _join_passages(self, numbers: Iterable[int]) -> str:
        return "\n".join(_format_source_text(self.passages[number]) for number in numbers)


def _format_source_text(passage: Citation) -> str:
    """Return the text of `passage`, with the details of its file that a model is shown."""
    locator = passage.locator
    details = [passage.file_name, passage.title, locator.sheet, *(locator.headings or ())]
    details += passage.metadata.values()
    return "\n".join(str(part) for part in (passage.text, *details) if part)
