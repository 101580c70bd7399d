"""Removes secrets and quoted material from a user's text, and checks a model's proposals against it."""

import re
from datetime import date
from itertools import pairwise
from typing import Literal

from pydantic import Field

from citewell_common.text.analysis import (
    extract_index_terms,
    extract_names,
    extract_query_terms,
    normalize_text,
)
from citewell_common.text.sentences import find_sentence_ends
from citewell_contracts.file_import.credentials import contains_access_token
from citewell_contracts.wire import Wire

_MIN_CONFIDENCE = 0.8
# A memory may rephrase its source, as "I live in Oregon" does "I moved to Oregon".
_MIN_SUPPORTED_TERM_FRACTION = 0.5
# Code fences, PEM blocks, block quotes and the tags in which chat clients paste files and search results.
_PASTED_TEXT_PATTERN = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|-----BEGIN.*?(?:-----END[^\n]*|\Z)|^[ \t]*>[^\n]*"
    r"|<((?:\w{1,20}_)?(?:document|context|source|attachment|file|result|passage)s?)\b.*?(?:</\1>|\Z)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_SECRET_PATTERN = re.compile(
    r"\b(?:pass(?:word|code|phrase|wd)s?|pw|pwd|pin|cvv|cvc|otp|ssn|iban|tokens?|secret|credentials?|log-?in"
    r"|(?:api|access|private|ssh|licen[cs]e|wi-?fi)[ _-]?key|(?:seed|recovery) (?:phrase|words)"
    r"|(?:security|recovery|backup|verification|access|door|gate|alarm|safe|unlock|2fa) codes?|combination"
    r"|social security|(?:card|account|passport|routing) (?:number|no))\b"
    r"|_(?:password|secret|token|key)\b|密码|口令|验证码|密钥|私钥|助记词|身份证|卡号|护照号"
    # A card or identity number, a URL with a password, and a long random string.
    r"|\d(?:[ -]?\d){13}|\b\d{3}-\d\d-\d{4}\b|://[^\s/:@]{1,100}:[^\s/@]{1,200}@"
    r"|(?a:\b(?=[\w+/]{0,40}\d)(?=[\w+/]{0,40}[a-z])[\w+/]{24})",
    re.IGNORECASE,
)
_DOUBT_PATTERN = re.compile(
    r"[?？][^\w?？]*$|\b(?:if i|suppose|imagine|pretend|hypothetically|maybe|perhaps|might|not sure|just kidding)\b"
    r"|如果我|假如|假设|也许|可能|开玩笑",
    re.IGNORECASE,
)
_NEGATION_PATTERN = re.compile(r"\b(?:not|no|never|cannot)\b|n['’]t\b|不|没", re.IGNORECASE)


class Proposal(Wire):
    """One item of the model's reply. `turn` and `replaces` are numbers from the prompt."""

    turn: int
    quote: str = Field(min_length=2, max_length=1000)
    content: str = Field(min_length=2, max_length=500)
    type: Literal["FACT", "PREFERENCE", "RULE"]
    confidence: float
    replaces: int | None = None
    valid_from: date | None = None


def contains_secret(text: str) -> bool:
    return bool(_SECRET_PATTERN.search(text)) or contains_access_token(text)


def extract_own_sentences(text: str) -> list[str]:
    """Return the sentences of `text` that are not pasted material, and neither hold nor announce a secret."""
    sentences, follows_announcement = [], False
    for line in _PASTED_TEXT_PATTERN.sub("\n", text).splitlines():
        for start, end in pairwise([0, *find_sentence_ends(line), len(line)]):
            if sentence := line[start:end].strip():
                has_secret = contains_secret(sentence)
                # The value may stand alone after "My password is:", or in "It is …".
                is_value = follows_announcement and (
                    len(sentence.split()) == 1 or sentence.lower().startswith(("it ", "it'", "it’"))
                )
                if not (has_secret or is_value):
                    sentences.append(sentence)
                follows_announcement = has_secret
    return sentences


def is_grounded(proposal: Proposal, sentences: list[str], replaced_content: str) -> bool:
    """Return whether the user's `sentences` state `proposal` as a fact. It may repeat `replaced_content`."""
    quote = _normalize_spaces(proposal.quote)
    normalized_sentences = list(map(_normalize_spaces, sentences))
    if proposal.confidence < _MIN_CONFIDENCE or not quote or quote not in " ".join(normalized_sentences):
        return False
    # The whole sentence decides, because a quote can omit its "if" or its "not".
    context = next((sentence for sentence in normalized_sentences if quote in sentence), quote)
    is_negated = _NEGATION_PATTERN.search(" ".join(context.partition(quote)[0].split()[-2:]))
    if is_negated or _DOUBT_PATTERN.search(context) or contains_secret(proposal.content):
        return False
    known_terms = set(extract_index_terms(" ".join([*sentences, replaced_content])).split())
    terms = extract_query_terms(proposal.content).keys()
    exact_terms = {term for term in terms if any(map(str.isdigit, term))}
    exact_terms.update(extract_index_terms(" ".join(extract_names(proposal.content) - {"user"})).split())
    supported_count = len(terms & known_terms)
    return exact_terms <= known_terms and supported_count >= max(_MIN_SUPPORTED_TERM_FRACTION * len(terms), 1)


def _normalize_spaces(text: str) -> str:
    return " ".join(normalize_text(text).split())
