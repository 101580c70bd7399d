"""Removes from a summary the statements that are exact duplicates of earlier ones.

Similarity would equate "agreed" with "did not agree", and 50 with 80. A statement is therefore removed only
if the latest earlier statement on its subject has the same normalized text.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from citewell_common.text.analysis import extract_query_terms
from citewell_common.text.sentences import find_sentence_ends
from citewell_runtime.generation.anaphora import has_anaphora

_HEADING_PATTERN = re.compile(r"\s*(?:#+ .*|.*[:：]\**|\*\*[^*]+\*\*)\s*")
# List markers, emphasis, spaces and the final period. Signs, units, decimal points and question marks are kept.
_FORMATTING_PATTERN = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+|\*\*|(?<!\d)\s+|\s+(?!\d)|[.。!]+\s*$")
# Two statements have the same subject if they share this fraction of the shorter one's terms.
_MIN_TERM_OVERLAP = 0.3


@dataclass(frozen=True)
class _Statement:
    heading: str
    text: str
    # `heading` and `text`, case-folded and without formatting.
    normalized_text: str
    terms: frozenset[str]


def deduplicate_summary(summary: str, previous_texts: Sequence[str]) -> str:
    """Return `summary` without duplicates of `previous_texts` (oldest first), or "" if nothing is left."""
    history = [list(_split_statements(text)) for text in reversed(previous_texts)]
    statements = list(_split_statements(summary))
    if any(
        _has_suffix(previous_statements, statements) and not _is_superseded(statements, history[:index])
        for index, previous_statements in enumerate(history)
    ):
        return ""
    new_statements: list[_Statement] = []
    for statement in statements:
        # A duplicate that follows a new statement on the same subject may be reverting it.
        follows_new_statement = any(_has_same_subject(statement, other) for other in new_statements)
        if follows_new_statement or not _is_duplicate(statement, history):
            new_statements.append(statement)
    if len(new_statements) == len(statements):
        return summary
    lines = []
    for heading, section in groupby(new_statements, key=lambda statement: statement.heading):
        lines += [heading, *(statement.text.strip() for statement in section)]
    return "\n".join(filter(None, lines))


def _has_suffix(statements: list[_Statement], suffix: list[_Statement]) -> bool:
    trailing_texts = [statement.normalized_text for statement in statements[-len(suffix) :]]
    return trailing_texts == [statement.normalized_text for statement in suffix]


def _is_superseded(statements: list[_Statement], newer_texts: list[list[_Statement]]) -> bool:
    """Return whether any of `newer_texts` has a statement on the same subject as one of `statements`."""
    return any(
        _has_same_subject(statement, other)
        for text in newer_texts
        for other in text
        for statement in statements
    )


def _is_duplicate(statement: _Statement, history: list[list[_Statement]]) -> bool:
    """Return whether `statement` equals the latest one on its subject. `history` lists texts newest first."""
    for statements in history:
        for other in reversed(statements):
            if other.normalized_text == statement.normalized_text:
                return True
            if _has_same_subject(statement, other):
                return False
    return False


def _has_same_subject(statement: _Statement, other: _Statement) -> bool:
    min_term_count = min(len(statement.terms), len(other.terms))
    return len(statement.terms & other.terms) >= _MIN_TERM_OVERLAP * min_term_count


def _split_statements(text: str) -> Iterator[_Statement]:
    """Split `text` into statements: a sentence with the following ones that have anaphora, and its heading."""
    heading, buffer, lines = "", "", text.strip().splitlines()
    for line_number, line in enumerate(lines, 1):
        if line_number < len(lines) and _HEADING_PATTERN.fullmatch(line):
            yield from _emit_statement(heading, buffer)
            heading, buffer = line.strip(), ""
            continue
        for start, end in pairwise([0, *find_sentence_ends(line), len(line)]):
            sentence = line[start:end]
            if sentence.strip() and not has_anaphora(sentence):
                yield from _emit_statement(heading, buffer)
                buffer = ""
            buffer += sentence
        buffer += "\n"
    yield from _emit_statement(heading, buffer)


def _emit_statement(heading: str, text: str) -> Iterator[_Statement]:
    """Yield `text` as a statement, unless it is blank."""
    if text.strip():
        normalized_text = "\n".join(
            _FORMATTING_PATTERN.sub("", unicodedata.normalize("NFKC", part).casefold())
            for part in (heading, text)
        )
        yield _Statement(heading, text, normalized_text, frozenset(extract_query_terms(text)))
