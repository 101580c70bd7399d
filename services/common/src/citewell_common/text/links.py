"""Writes and finds links in extracted text, where they have the form `[label](url)`."""

import re

_MAX_LABEL_LENGTH = 200
_LABEL_REGEX = rf"(?:[^\[\]\n]|\[[^\[\]\n]{{0,50}}\]){{1,{_MAX_LABEL_LENGTH}}}+"
# The lookbehind and the lookahead exclude code such as `handlers[name](event)`.
LINK_PATTERN = re.compile(
    rf"(?<![A-Za-z0-9_\]])\[(?P<label>{_LABEL_REGEX})\]\((?=[^\s()]*[/.:?])(?P<url>[^\s()]++)\)"
)
_LABEL_PATTERN = re.compile(_LABEL_REGEX)
_IGNORED_URL_PATTERN = re.compile(r"#|(?:javascript|vbscript|data|blob|about|cid):", re.IGNORECASE)
_URL_ESCAPES = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "|": "%7C", "<": "%3C", ">": "%3E"})
_BRACKET_REPLACEMENTS = str.maketrans("[]", "()")


def format_link(label: str, url: str) -> str:
    """Return `[label](url)`, or only `label` if it shows `url`, or if `url` is a fragment or a script."""
    text = " ".join(label.split())
    url = "".join(filter(str.isprintable, url)).strip()
    if not text or not url or _IGNORED_URL_PATTERN.match(url):
        return label
    if url.rstrip("/") in (text.rstrip("/"), f"mailto:{text}"):
        return label
    if not re.search("[/.:?]", url):
        url = f"./{url}"
    split_offset = len(text)
    if split_offset > _MAX_LABEL_LENGTH:
        split_offset = text.rfind(" ", 0, _MAX_LABEL_LENGTH) % (_MAX_LABEL_LENGTH + 1)
    linked_text = text[:split_offset]
    if not _LABEL_PATTERN.fullmatch(linked_text):
        linked_text = linked_text.translate(_BRACKET_REPLACEMENTS)
    prefix, suffix = " " * label[0].isspace(), " " * label[-1].isspace()
    return f"{prefix}[{linked_text}]({url.translate(_URL_ESCAPES)}){text[split_offset:]}{suffix}"


def strip_link_urls(text: str) -> str:
    """Replace each link in `text` with its label."""
    return LINK_PATTERN.sub(r"\g<label>", text) if "](" in text else text
