"""Finds memories that a newer one contradicts, by English and Chinese patterns for facts that have one value."""

import re
from collections.abc import Sequence
from datetime import datetime

from citewell_common.text.analysis import extract_names, extract_query_terms
from citewell_knowledge.memories.candidates import Candidate, extract_ascii_words, is_first_person
from citewell_knowledge.memories.periods import Period
from citewell_knowledge.memories.places import (
    CALENDAR_WORDS_REGEX,
    starts_with_chinese_place,
    starts_with_place,
)

_MAX_STATEMENT_LENGTH = 160
_SUBJECT = (
    r"(?:^|\b(?P<subject>my \w+|\w+)(?:['’](?:m|ve|re|s))? )"
    r"(?:(?:am|is|are|have|has|just|now|still|recently|currently|finally) )*"
)
_SELF_WORDS = {"", "i", "we", "user", "now", "and"}
_CHINESE_SUBJECT = r"(?:^|[，。：])(?:我们?)?(?:现在|目前|最近|已经|刚|[上去今]个?[月年周][春夏秋冬]?天?)*我?"
_JOB_CHANGE = r"(?:work(?:s|ing)?|started working|(?:started|got|took) a (?:new )?job)"
_OWNER = r"\bmy (?:new |current )?"
_DETAILS = "name|email|manager|boss|doctor|dentist|job title|time ?zone"


class _Rule:
    """A pattern that is searched only in a text with one of `keywords`, or without those, in non-ASCII text."""

    def __init__(self, source: str, keywords: str = "") -> None:
        self.pattern, self._keywords = re.compile(source, re.IGNORECASE), extract_ascii_words(keywords)

    def find_matches(self, candidate: Candidate) -> list[re.Match[str]]:
        may_match = candidate.body_words & self._keywords if self._keywords else not candidate.body.isascii()
        return list(self.pattern.finditer(candidate.body)) if may_match else []


# A pattern's `topic` group, if it has one, distinguishes several attributes. `_has_valid_place` checks other groups.
_ATTRIBUTE_RULES = {
    "home": (
        _Rule(
            rf"{_SUBJECT}(?:(?:lives?|living|resides?|based|settled) (?:in|at)"
            r"|(?:relocated|moved (?:house|home))(?: back)? to) (?=(?P<residence>.+))",
            "live lives living reside resides based settled relocated moved",
        ),
        _Rule(
            rf"{_SUBJECT}moved(?: back)?(?: from (?P<origin>.+?))? (?:in)?to (?=(?P<destination>.+))", "moved"
        ),
        _Rule(r"(?:^|\bmy )(?:new |current )?(?:home )?address is", "address"),
        _Rule(
            rf"我的(?:家庭)?[地住]址|{_CHINESE_SUBJECT}(?:住在|搬家[到去]|搬[到去]了?(?P<chinese_destination>[^，。]+))"
        ),
    ),
    "employer": (
        _Rule(
            rf"{_SUBJECT}{_JOB_CHANGE} (?:at|for) (?-i:[A-Z])|{_OWNER}employer is",
            "work works working job employer",
        ),
        _Rule(rf"{_CHINESE_SUBJECT}(?:在[^，。家]{{2,12}}(?:工作|上班)|入职|跳槽到)"),
    ),
    "occupation": (_Rule(rf"{_SUBJECT}{_JOB_CHANGE} as\b", "work works working job"),),
    "car": (_Rule(rf"{_SUBJECT}drives? an?\b", "drive drives"),),
    "favorite": (
        _Rule(rf"{_OWNER}favou?rite (?P<topic>\w+(?: \w+)?) is\b", "favorite favourite"),
        _Rule(r"我(?:现在)?最喜欢的(?P<topic>[^，。是]{1,6})是"),
    ),
    "detail": (
        _Rule(
            rf"{_OWNER}(?P<topic>{_DETAILS}|(?:phone|mobile)(?= ))(?: number| address)? is (?:now )?"
            r"(?-i:[A-Z+\d]|\S+@)",
            "is",
        ),
        _Rule(r"我的新?(?P<topic>名字|电话|手机号|邮箱|经理|老板)(?:号?码)?(?:是|改|换)"),
    ),
    "value": (
        _Rule(
            r"^(?P<topic>(?:the|my|our)(?: \w+){1,4}?) (?:is|are|(?:was |has |has been )?(?:moved|changed) to)"
            rf"(?: now| due| on| at)* (?:[$€£]?\d|(?:{CALENDAR_WORDS_REGEX})\b)",
            "is are moved changed",
        ),
    ),
}
_NEGATION_RULES = (
    _Rule(
        r"\b(?:no longer|any ?more|not|never|stopped|quit|gave up|(?:do|does)n['’]t)\b",
        "longer more anymore not never stopped quit gave don doesn",
    ),
    _Rule("不再|已经不|戒[了掉]"),
)
_PAST_QUESTION_PATTERN = re.compile(
    r"\b(?:did|was|were|used to|before|previous(?:ly)?|former(?:ly)?|(?<!how )old|earlier)\b|以前|之前|曾经|过去",
    re.IGNORECASE,
)
_PRESENT_QUESTION_PATTERN = re.compile(
    r"\b(?:(?:do|am|are) (?:i|we)|now|current(?:ly)?|since)\b|现在|目前", re.IGNORECASE
)
# A statement of a change rarely has the words of a question about the state.
_SYNONYM_GROUPS = (("live", "address", "moved", "relocated"), ("住", "地址", "搬"), ("工作", "入职", "跳槽"))


def get_synonym_groups(query: str) -> Sequence[Sequence[str]]:
    return _SYNONYM_GROUPS if is_first_person(query, extract_ascii_words(query)) else ()


def asks_about_past(query: str, period: Period | None, now: datetime) -> bool:
    """Return whether `query` asks about an earlier state, which an outdated memory may describe."""
    names_past_period = period is not None and period.end <= now
    return bool(_PAST_QUESTION_PATTERN.search(query)) or (
        names_past_period and not _PRESENT_QUESTION_PATTERN.search(query)
    )


def prefer_newer_memories(ranked: Sequence[Candidate], limit: int) -> list[Candidate]:
    """Return the first `limit` of `ranked`, with each outdated memory marked and preceded by its successor."""
    finder = _SuccessorFinder(ranked)
    result: dict[str, Candidate] = {}
    for candidate in ranked[:limit]:
        if successor := finder.find_successor(candidate):
            candidate.outdated_by = successor.id
            successor.relevance = max(successor.relevance, candidate.relevance)
            result[successor.id] = successor
        result[candidate.id] = candidate
    return list(result.values())[:limit]


class _SuccessorFinder:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._newest_first = sorted(
            filter(_is_short, candidates), key=lambda candidate: candidate.last_stated_at, reverse=True
        )
        self._negated_ids = {
            item.id for item in self._newest_first for rule in _NEGATION_RULES if rule.find_matches(item)
        }
        self._attributes: dict[str, set[tuple[str, ...]]] = {}
        self._terms: dict[str, set[str]] = {}

    def find_successor(self, older: Candidate) -> Candidate | None:
        """Return the newest candidate that contradicts `older`."""
        if not _is_short(older):
            return None
        has_attributes, is_negated = bool(self._get_attributes(older)), older.id in self._negated_ids
        for newer in self._newest_first:
            if newer.last_stated_at <= older.last_stated_at:
                break
            if (has_attributes and self._has_other_value(older, newer)) or (
                (newer.id in self._negated_ids) != is_negated and self._has_same_terms(older, newer)
            ):
                return newer
        return None

    def _has_other_value(self, older: Candidate, newer: Candidate) -> bool:
        if self._get_attributes(older).isdisjoint(self._get_attributes(newer)):
            return False
        # "I live in Boston" only confirms "I live at 12 Elm Street, Boston".
        new_values, old_values = (
            extract_names(item.body) | set(re.findall(r"\d+", item.body)) for item in (newer, older)
        )
        return older.body != newer.body and not (new_values and new_values <= old_values)

    def _has_same_terms(self, older: Candidate, newer: Candidate) -> bool:
        terms = _get_author(older) == _get_author(newer) and self._get_terms(older)
        return bool(terms) and terms == self._get_terms(newer)

    def _get_terms(self, candidate: Candidate) -> set[str]:
        """Return the terms of `candidate`, without those of a negation."""
        if candidate.id not in self._terms:
            text = candidate.body
            for rule in _NEGATION_RULES if candidate.id in self._negated_ids else ():
                text = rule.pattern.sub(" ", text)
            self._terms[candidate.id] = set(extract_query_terms(text)) - {"now", "again"}
        return self._terms[candidate.id]

    def _get_attributes(self, candidate: Candidate) -> set[tuple[str, ...]]:
        if candidate.id not in self._attributes:
            self._attributes[candidate.id] = {
                _build_attribute(candidate, name, match)
                for name, rules in _ATTRIBUTE_RULES.items()
                for rule in rules
                for match in rule.find_matches(candidate)
                if _has_valid_place(match)
            }
        return self._attributes[candidate.id]


def _build_attribute(candidate: Candidate, name: str, match: re.Match[str]) -> tuple[str, ...]:
    subject, topic = ((match.groupdict().get(key) or "").lower() for key in ("subject", "topic"))
    return _get_author(candidate), name, "" if subject in _SELF_WORDS else subject, topic


def _has_valid_place(match: re.Match[str]) -> bool:
    """Return False if `match` has a residence or destination that is not a place, as in "moved to Slack"."""
    groups = match.groupdict()
    if residence := groups.get("residence"):
        # These verbs are rarely figurative before a name, so the place need not be a known one.
        return not residence.islower() or starts_with_place(residence, ignore_case=True)
    if destination := groups.get("destination"):
        phrases = (destination, groups["origin"] or "")
        return any(starts_with_place(phrase, ignore_case=match.string.islower()) for phrase in phrases)
    if destination := groups.get("chinese_destination"):
        return starts_with_chinese_place(destination)
    return True


def _is_short(candidate: Candidate) -> bool:
    """Return whether the memory is probably one statement, so that a negation or a new value applies to all of it."""
    return len(candidate.body) <= _MAX_STATEMENT_LENGTH


def _get_author(candidate: Candidate) -> str:
    return candidate.header and candidate.speaker
