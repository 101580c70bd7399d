"""Tokenizes segments and queries into terms for keyword search."""

import calendar
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from operator import add

import Stemmer

from citewell_common.text.stopwords import STOP_WORDS

MAX_TERM_LENGTH = 64
# A single Chinese character is meaningful, so a bigram adds less. A single kana or Thai letter means little.
_BIGRAM_IN_WORD_WEIGHT, _BIGRAM_ACROSS_WORDS_WEIGHT, _UNIGRAM_WEIGHT = 0.5, 0.25, 0.25
# An identifier such as KX-1187 must outweigh the other words of a query.
_IDENTIFIER_WEIGHT, _MIN_IDENTIFIER_LENGTH = 3.0, 5
_THREE_DIGITS_PATTERN = re.compile(r"(?:\D*\d){3}")

_HAN_RANGES = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Thai, Lao, Myanmar, Khmer, kana and Hangul: written without spaces, or agglutinative.
_UNSPACED_RANGES = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
# `\w` excludes the vowel signs of Indic scripts, which would split their words.
_LETTER_REGEX = f"(?:[^\\W_{_HAN_RANGES}{_UNSPACED_RANGES}]|[\u0900-\u0963\u0966-\u0dff])"
_SCRIPT_RUN_PATTERN = re.compile(
    f"({_LETTER_REGEX}++(?:[-_./]{_LETTER_REGEX}++)*+)|([{_HAN_RANGES}]+)|([{_UNSPACED_RANGES}]+)"
)
_HAS_HAN_PATTERN = re.compile(f"[{_HAN_RANGES}]")
# Accents, Hebrew and Arabic vowel points, and zero-width characters.
_IGNORABLE_CHARACTERS_PATTERN = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u0652\u00ad\u200b-\u200d\u2060\ufeff]"
)
# Normalization would join a superscript, a subscript or a fraction to its number: 10³ would become 103.
_NUMBER_SUFFIX_PATTERN = re.compile(r"(?<=\d)(?=[²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞])")
_DASH_PATTERN = re.compile("[\u2010-\u2013\u2212]")
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NON_NUMERIC_SEPARATOR_PATTERN = re.compile(r"(?<!\d)[-_./]|[-_./](?!\d)")
_LETTERS_OR_DIGITS_PATTERN = re.compile(r"\d+|[^\d\-_./]+")
_ACRONYM_PATTERN = re.compile(r"(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])")

# A capital letter that does not start a sentence.
_CAPITALIZED_WORD_PATTERN = re.compile(
    r"(?<=[^\s.?!:\"“] )[A-Z][A-Za-z]+|(?<![A-Za-z])[A-Za-z]+[A-Z][A-Za-z]*"
)
_CALENDAR_WORDS = {name.lower() for name in (*calendar.day_name, *calendar.month_name)}
# The segmenter's tags for organizations and other proper nouns. Those for people and places are often wrong.
_NAME_TAGS = {"nt", "nz"}
_SUBJECT_NAME_TAGS = {*_NAME_TAGS, "nr", "nrt", "ns"}

# Users capitalize these as boolean operators, so they are not treated as acronyms.
_BOOLEAN_WORDS = {"and", "or", "not"}

# A stemmer holds state, and analysis runs on several threads.
_stemmer_lock = threading.Lock()
_english_stemmer, _russian_stemmer = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)


def extract_index_terms(text: str) -> str:
    """Return the terms of `text` in their stored form, separated by spaces."""
    terms: list[str] = []
    for word, han, unspaced in _SCRIPT_RUN_PATTERN.findall(normalize_text(text)):
        if word:
            terms += _analyze_word(word[:MAX_TERM_LENGTH])
        else:
            terms += _build_ngrams(han or unspaced)
    return " ".join(terms)


def extract_query_terms(query: str) -> dict[str, float]:
    """Return the terms of `query` with their weights. There is no operator syntax."""
    normalized = normalize_text(query)
    weights: dict[str, float] = {}
    for term, weight in list(_iter_query_terms(normalized, _get_stop_words(query))) or _iter_query_terms(
        normalized, frozenset()
    ):
        weights[term] = weights.get(term, 0.0) + weight
    return weights


def extract_query_words(query: str) -> list[str]:
    """Return the normalized words of `query` without stop words. Chinese is segmented into words."""
    words: list[str] = []
    for word, han, unspaced in _SCRIPT_RUN_PATTERN.findall(normalize_text(query)):
        words += _segment_chinese(han) if han else [word[:MAX_TERM_LENGTH] or unspaced]
    stop_words = _get_stop_words(query)
    return [word for word in words if word not in stop_words]


def find_word_boundaries(text: str) -> set[int]:
    """Return the offsets in `text` at which a word starts or ends, with Chinese segmented into words."""
    return set(accumulate(map(len, _segment_chinese(text)), initial=0))


def extract_names(query: str) -> set[str]:
    """Return the normalized words of `query` that are probably names of people, places, companies or products."""
    is_all_capitalized = query.isupper() or query.istitle()
    names = (
        set() if is_all_capitalized else set(map(normalize_text, _CAPITALIZED_WORD_PATTERN.findall(query)))
    )
    if _HAS_HAN_PATTERN.search(query):
        import rjieba

        names.update(
            word
            for index, (word, tag) in enumerate(rjieba.tag(normalize_text(query)))
            if len(word) > 1 and tag in (_SUBJECT_NAME_TAGS if index == 0 else _NAME_TAGS)
        )
    return names - _CALENDAR_WORDS


def normalize_text(text: str) -> str:
    """Return `text` Unicode-normalized and case-folded, without diacritics, and in Simplified Chinese."""
    if not text.isascii():
        text = _NUMBER_SUFFIX_PATTERN.sub(" ", text)
        unaccented = _IGNORABLE_CHARACTERS_PATTERN.sub("", unicodedata.normalize("NFKD", text))
        text = _DASH_PATTERN.sub("-", unicodedata.normalize("NFC", unaccented))
        if _HAS_HAN_PATTERN.search(text):
            text = _load_simplifier()(text.replace("\0", " "))
    return _THOUSANDS_SEPARATOR_PATTERN.sub("", text.casefold())


def stem_english_words(words: list[str]) -> list[str]:
    """Return the index term of each lower-case word, without filling the cache of analyzed words."""
    with _stemmer_lock:
        stems: list[str] = _english_stemmer.stemWords(words)
    return stems


def is_han_character(term: str) -> bool:
    return len(term) == 1 and _HAS_HAN_PATTERN.match(term) is not None


def _get_stop_words(query: str) -> frozenset[str]:
    """Return the stop words except those that `query` uses as acronyms, such as IT."""
    if query.isupper():
        return STOP_WORDS
    return STOP_WORDS - ({acronym.lower() for acronym in _ACRONYM_PATTERN.findall(query)} - _BOOLEAN_WORDS)


def _segment_chinese(run: str) -> list[str]:
    import rjieba  # Imported lazily: its dictionary is slow to load and needed only for Chinese.

    words: list[str] = rjieba.cut(run)
    return words


def _iter_query_terms(normalized: str, stop_words: frozenset[str]) -> Iterator[tuple[str, float]]:
    for word, han, unspaced in _SCRIPT_RUN_PATTERN.findall(normalized):
        if han:
            yield from _iter_chinese_terms(han, stop_words)
        elif unspaced:
            yield from (
                (ngram, 1.0 if len(ngram) > 1 else _UNIGRAM_WEIGHT) for ngram in _build_ngrams(unspaced)
            )
        elif word not in stop_words:
            full_term, *parts = _analyze_word(word[:MAX_TERM_LENGTH])
            yield (
                full_term,
                _IDENTIFIER_WEIGHT
                if len(full_term) >= _MIN_IDENTIFIER_LENGTH and _THREE_DIGITS_PATTERN.match(full_term)
                else 1.0,
            )
            yield from ((part, 1.0) for part in parts)


def _iter_chinese_terms(run: str, stop_words: frozenset[str]) -> Iterator[tuple[str, float]]:
    """Yield unigrams and bigrams. Only queries are word-segmented, so a segmentation error hides no match."""
    previous_character = ""
    for word in _segment_chinese(run):
        if word in stop_words:
            previous_character = ""
            continue
        yield from (
            (ngram, _BIGRAM_IN_WORD_WEIGHT if len(ngram) > 1 else 1.0) for ngram in _build_ngrams(word)
        )
        if previous_character:
            yield previous_character + word[0], _BIGRAM_ACROSS_WORDS_WEIGHT
        previous_character = word[-1]


@lru_cache(maxsize=50_000)
def _analyze_word(word: str) -> tuple[str, ...]:
    """Return the stem of `word`. For an identifier such as `kx-1187`, return `kx1187` and the stems of its parts."""
    parts = _LETTERS_OR_DIGITS_PATTERN.findall(word)
    stems = tuple(_stem_word(part) for part in parts)
    is_identifier = len(parts) > 1 and ("_" in word or any(part.isdigit() for part in parts))
    return (_NON_NUMERIC_SEPARATOR_PATTERN.sub("", word), *stems) if is_identifier else stems


def _stem_word(word: str) -> str:
    with _stemmer_lock:
        stem: str = (_russian_stemmer if "а" <= word[0] <= "я" else _english_stemmer).stemWord(word)
    return stem


def _build_ngrams(run: str) -> list[str]:
    return [*run, *map(add, run, run[1:])]


@cache
def _load_simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert
