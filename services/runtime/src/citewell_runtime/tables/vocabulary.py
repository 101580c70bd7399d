"""Splits English and Chinese text into tokens, and lists the phrases that express an operation on a table."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from citewell_common.text.analysis import extract_index_terms, normalize_text
from citewell_common.text.stopwords import STOP_WORDS

Tokens = tuple[str, ...]

_HAN_RANGE = "\u3400-\u9fff"
_TOKEN_PATTERN = re.compile(rf"(?:(?<![\w)-])-)?\d+(?:\.\d+)?|[{_HAN_RANGE}%#]|[^\W\d_{_HAN_RANGE}]+")
_REPLACEMENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:st|nd|rd|th)\b|['’]s\b|\(s\)", ""),
        (r"n['’]t\b", " not"),
        (r"\bfy? ?['’]?(\d\d)\b", r"fy 20\1"),
        (r"\bpercent(?:age)?s?\b|\bper cent\b", "%"),
        (r"&", " and "),
        (r"\b(\d{4}) ?- ?(\d{4})\b", r"\1 to \2"),
    )
]
_NUMBER_PATTERN = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
_LEADING_ZEROS_PATTERN = re.compile(r"^0+(?=\d)")
_REQUEST_PREFIX_PATTERN = re.compile(
    r"(?i)(?:\W*(?:(?:please|(?:can|could|would|will) you|(?:tell|show|give) me|do you know|let me know|calculate"
    r"|compute|find out|i(?: want|(?: would|['’]d) like| need) to know|(?:can|could|may) i (?:know|ask))\b"
    r"|请问|请|你?(?:可以|能否?)?告诉我|我想知道|帮我(?:计算|统计|查一?下?)?))*"
)
_YEAR_PATTERN = re.compile(r"1[6-9]\d\d|20\d\d")
_IRREGULAR_FORMS = {
    "won": "win",
    "winner": "win",
    "lost": "loss",
    "lose": "loss",
    "sold": "sale",
    "paid": "pay",
}


class Keyword(Enum):
    FILLER = auto()
    WHICH = auto()
    COUNT = auto()
    SUM = auto()
    AVERAGE = auto()
    MEDIAN = auto()
    # An aggregate that no rule computes.
    OTHER_STATISTIC = auto()
    MAX = auto()
    MIN = auto()
    FIRST = auto()
    LAST = auto()
    NEXT = auto()
    PREVIOUS = auto()
    DIFFERENCE = auto()
    CHANGE = auto()
    RATIO = auto()
    GREATER = auto()
    LESS = auto()
    AT_LEAST = auto()
    AT_MOST = auto()
    OR_MORE = auto()
    OR_LESS = auto()
    AFTER = auto()
    BEFORE = auto()
    BETWEEN = auto()
    NOT = auto()
    OR = auto()
    # A word that changes the question in a way that no rule handles.
    UNSUPPORTED = auto()


_PHRASES = {
    Keyword.FILLER: "table, chart, list, sheet, spreadsheet, file, data, column, shown, show, give, given, "
    "according, name, value, amount, figure, only, overall, altogether, combined, across, among, within, out, "
    "respective, respectively, appear, take place, took place, held, located, based, come, came, go, went, get, "
    "got, make, made, receive, earn, play, use, exist, belong, include, directly, immediately, ever, "
    "report, recorded, occur, happen, participate, compete, present, presently, currently, different, often, "
    "表, 表格, 中, 里, 个, 家, 条, 项, 名, 位, 一共, 共, 总共, 所有, 全部, 各项, 位于, 属于, "
    "分别, 值, 元",
    Keyword.WHICH: "which, what, who, whom, whose, when, where, how much, "
    "哪, 哪个, 哪些, 哪一, 哪里, 谁, 什么, 是多少, 为多少",
    Keyword.COUNT: "how many, number of, total number of, count of, count, 多少, 几, 个数",
    Keyword.SUM: "total, sum, total amount of, 总, 总和, 合计, 总计, 总额, 总数, 之和, 加起来",
    Keyword.AVERAGE: "average, mean, average number of, 平均, 平均值, 均值",
    Keyword.MEDIAN: "median, 中位数",
    Keyword.OTHER_STATISTIC: "standard deviation, percentile, quartile, correlation, 标准差, 方差",
    Keyword.MAX: "highest, largest, biggest, greatest, most, maximum, max, longest, tallest, heaviest, higher, "
    "larger, bigger, greater, longer, more, 最高, 最大, 最多, 最长, 最贵, 更高, 更多, 更大",
    Keyword.MIN: "lowest, smallest, least, fewest, minimum, min, shortest, cheapest, lower, smaller, shorter, "
    "fewer, less, 最低, 最小, 最少, 最短, 最便宜, 更低, 更少, 更小",
    Keyword.FIRST: "first, earliest, earlier, at the top, 最早, 第一个",
    Keyword.LAST: "last, latest, most recent, most recently, later, at the bottom, 最晚, 最近, 最后",
    Keyword.NEXT: "next, following, 下一个",
    Keyword.PREVIOUS: "previous, preceding, 上一个",
    Keyword.DIFFERENCE: "difference, how many more, how much more, how many fewer, how many less, 相差, 差额",
    Keyword.CHANGE: "change, increase, decrease, growth, decline, 变化, 增长, 增加, 减少, 下降",
    Keyword.RATIO: "ratio, proportion, as a % of, 比例, 占比",
    Keyword.GREATER: "more than, greater than, higher than, larger than, longer than, above, over, exceed, "
    "大于, 超过, 高于, 多于",
    Keyword.LESS: "less than, fewer than, lower than, smaller than, shorter than, below, under, "
    "小于, 低于, 少于, 不到",
    Keyword.AT_LEAST: "at least, no less than, 至少, 不少于, 不低于, 大于等于",
    Keyword.AT_MOST: "at most, no more than, up to, 至多, 不超过, 不高于, 小于等于",
    Keyword.OR_MORE: "or more, or higher, or above, or later, 以上, 及以上",
    Keyword.OR_LESS: "or less, or fewer, or lower, or below, or earlier, 以下, 及以下",
    Keyword.AFTER: "after, 之后, 以后",
    Keyword.BEFORE: "before, prior to, previous to, 之前, 以前",
    Keyword.BETWEEN: "between",
    Keyword.NOT: "not, other than, besides, except, excluding, outside, 不, 不是, 不在, 除了",
    Keyword.OR: "or, 或, 或者, 还是",
    Keyword.UNSUPPORTED: "why, how, each, per, both, same, other, no, nor, never, without, than, but, if, can, "
    "could, may, should, must, would, i, my, consecutive, second, third, reason, cause, "
    "每, 各, 为什么, 没有, 可以",
}


def tokenize_text(text: str) -> Tokens:
    """Return the word stems, numbers and Chinese characters of `text`."""
    text = normalize_text(text)
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return tuple(map(_normalize_token, _TOKEN_PATTERN.findall(text)))


def strip_request_prefix(question: str) -> str:
    """Remove a leading phrase such as "Can you tell me", which does not change what `question` asks for."""
    return _REQUEST_PREFIX_PATTERN.sub("", question, count=1)


@lru_cache(50_000)
def _normalize_token(token: str) -> str:
    if is_number(token):
        token = _LEADING_ZEROS_PATTERN.sub("", token)
        return token.rstrip("0").rstrip(".") if "." in token else token
    return _IRREGULAR_FORMS.get(token) or extract_index_terms(token) or token


@cache
def load_keywords() -> dict[Tokens, Keyword]:
    keywords = dict.fromkeys(map(tokenize_text, STOP_WORDS), Keyword.FILLER)
    for keyword, phrases in _PHRASES.items():
        keywords |= dict.fromkeys(map(tokenize_text, phrases.split(", ")), keyword)
    return keywords


def is_number(token: str) -> bool:
    return _NUMBER_PATTERN.fullmatch(token) is not None


def is_year(token: str) -> bool:
    return _YEAR_PATTERN.fullmatch(token) is not None


def is_han_text(token: str) -> bool:
    return re.search(f"[{_HAN_RANGE}]", token) is not None


def is_filler(token: str) -> bool:
    return load_keywords().get((token,)) is Keyword.FILLER


def has_sequence(tokens: Tokens, sequence: Tokens) -> bool:
    return any(tokens[i : i + len(sequence)] == sequence for i in range(len(tokens) - len(sequence) + 1))
