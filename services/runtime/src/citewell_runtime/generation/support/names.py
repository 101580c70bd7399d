"""Finds the proper names in an English or Chinese sentence."""

import re
from collections.abc import Iterator

from citewell_common.text.analysis import extract_index_terms, is_han_character, normalize_text
from citewell_common.text.frequency import is_common_word
from citewell_common.text.stopwords import STOP_WORDS
from citewell_runtime.generation.language import detect_language
from citewell_runtime.generation.support.values import MONTH_PATTERN

_CAPITALIZED_WORD_PATTERN = re.compile(r"(?<![A-Za-zÀ-ÿ\d])[A-ZÀ-Þ][A-Za-zÀ-ÿ]+")
# A heading, or a bold label that starts a line. Title case does not mark names there.
_LABEL_PATTERN = re.compile(r"^#+ .*|^[\s\d.)*+-]*\*\*[^*\n]+(?::\*\*|\*\* ?[:：–—-])", re.MULTILINE)
_CLAUSE_START_PATTERN = re.compile(r"(?:^|[\n.!?:|\"“–—])[\W\d_]*$")
# Words that are often capitalized without being a name, or that stand for a symbol.
_GENERIC_WORD_PATTERN = re.compile(
    r"act|agreement|article|chapter|code|contract|department|documents?|documentation|faq|form|guide(?:lines)?"
    r"|handbook|law|manual|note|page|passages?|plan|policy|program(?:me)?|report|section|sources?|step|table|team"
    r"|am|pm|ok|id|url|cny|eur|euros?|gbp|jpy|rmb|usd"
)
# rjieba's tags for persons, places and organizations.
_PERSON_TAG, _PLACE_AND_ORGANIZATION_TAGS = "nr", ("ns", "nt")
_COMMON_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐韩冯邓曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁卢姚沈"
)


class NameSource:
    """A text in which names are looked up."""

    def __init__(self, text: str) -> None:
        self.language = _detect_main_language(text)
        self._normalized_text = normalize_text(text)
        self._terms = set(extract_index_terms(text).split())
        self._initials = "".join(word[0] for word in _CAPITALIZED_WORD_PATTERN.findall(text))

    def contains_name(self, name: str) -> bool:
        if is_han_character(name[0]):
            return name.rstrip("省市县区") in self._normalized_text
        return self._terms.issuperset(extract_index_terms(name).split()) or name in self._initials


def extract_missing_names(sentence: str, source: NameSource) -> list[str]:
    """Return the names in `sentence` that `source` lacks. A name that may have been translated is skipped."""
    language = _detect_main_language(sentence)
    names: list[str] = []
    if language == "zh" or language == source.language == "en":
        names += _iter_capitalized_names(_LABEL_PATTERN.sub("", sentence), source)
    if language == source.language == "zh":
        names += _iter_chinese_names(sentence, source)
    return names


def _detect_main_language(text: str) -> str:
    language = detect_language(text)
    is_chinese = language != "ja" and sum(map(is_han_character, text)) > len(text) / 10
    return "zh" if is_chinese else language


def _iter_capitalized_names(sentence: str, source: NameSource) -> Iterator[str]:
    for match in _CAPITALIZED_WORD_PATTERN.finditer(sentence):
        word = normalize_text(match[0])
        is_generic = word in STOP_WORDS or _GENERIC_WORD_PATTERN.fullmatch(word)
        if is_generic or MONTH_PATTERN.fullmatch(match[0]) or source.contains_name(match[0]):
            continue
        # Any word is capitalized at the start of a clause, so only a rare one counts as a name there.
        if not (_CLAUSE_START_PATTERN.search(sentence, 0, match.start()) and is_common_word(word)):
            yield match[0]


def _iter_chinese_names(sentence: str, source: NameSource) -> Iterator[str]:
    import rjieba  # Imported lazily: its dictionary is slow to load and needed only for Chinese.

    for word, tag in rjieba.tag(normalize_text(sentence)):
        # The tagger also marks many common nouns as persons.
        is_person = tag == _PERSON_TAG and word[0] in _COMMON_SURNAMES
        is_name = is_person or tag in _PLACE_AND_ORGANIZATION_TAGS
        if is_name and len(word) > 1 and not source.contains_name(word):
            yield word
