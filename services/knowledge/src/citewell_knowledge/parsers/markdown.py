"""Parses Markdown into its rendered text, with source line numbers as locators."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from citewell_common.text.links import strip_link_urls
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import (
    DocumentBuilder,
    LocatorFields,
    format_list_marker,
)
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.front_matter import split_front_matter
from citewell_knowledge.parsers.inline import Run, RunStyle, apply_inline_tag, join_runs
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.properties import build_metadata
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.tables import add_table
from citewell_knowledge.parsers.web.html import extract_main_content, load_page
from citewell_knowledge.parsers.web.walker import BLOCK_TAGS, HtmlWalker

_MARKDOWN_PARSER = MarkdownIt("commonmark", {"maxNesting": limits.NESTING_LIMIT.maximum + 2}).enable(
    ["table", "strikethrough"]
)
_HIDDEN_HTML_PATTERN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE
)
_FENCED_CODE_PATTERN = re.compile(r"^ *(```+|~~~+).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
# The start of a paragraph, list item, heading or table row.
_BLOCK_START_PATTERN = re.compile(r"\n(?:\n(?=\w)|(?=(?:[-*+]|\d+\.|#{1,6}|\|) +\w))")
_TAG_PATTERN = re.compile(r"<(?P<slash>/?)(?P<name>[A-Za-z][\w-]*)[^<>]*>")
_HREF_PATTERN = re.compile(r"""\bhref\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]*))""", re.IGNORECASE)
# Other tags are text, so that a placeholder such as <name> is kept.
_KNOWN_TAGS = BLOCK_TAGS | frozenset(
    """a abbr b br code col colgroup del em font i iframe img input ins kbd mark picture s small source span strike
    strong sub sup u video""".split()  # noqa: SIM905
)


def parse_markdown(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    properties, text = split_front_matter(text)
    builder = DocumentBuilder(number_paragraphs=True)
    add_markdown(builder, text)
    return builder.build_document("markdown", build_metadata(properties, encoding=encoding))


def add_markdown(builder: DocumentBuilder, text: str, locator: LocatorFields | None = None) -> None:
    """Add the blocks of `text`. They get `locator`, or their line numbers if it is None."""
    if text.count("\n") >= limits.BLOCK_LIMIT.maximum:
        # Parsing this many lines is slow, so first check a lower bound of the block count.
        prose = _HIDDEN_HTML_PATTERN.sub("", _FENCED_CODE_PATTERN.sub("", text))
        limits.BLOCK_LIMIT.check_value(len(_BLOCK_START_PATTERN.findall(prose)))
    tokens = iter(_MARKDOWN_PARSER.parse(text))
    # The next number of each open list, or None for a bullet list.
    list_numbers: list[int | None] = []
    list_marker = ""
    for token in tokens:
        limits.NESTING_LIMIT.check_value(token.level)
        block_locator = _get_locator(token, locator)
        match token.type:
            case "heading_open":
                builder.add_heading(_render_inline(next(tokens)), int(token.tag[1]), block_locator)
            case "bullet_list_open":
                list_numbers.append(None)
            case "ordered_list_open":
                list_numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                list_numbers.pop()
            case "list_item_open":
                number = list_numbers[-1]
                list_marker = format_list_marker(len(list_numbers) - 1, number)
                list_numbers[-1] = None if number is None else number + 1
            case "inline" if list_numbers:
                if item_text := to_single_line(_render_inline(token)):
                    builder.add_block(
                        (list_marker or "  " * len(list_numbers)) + item_text, block_locator, "item"
                    )
                    list_marker = ""
            case "inline":
                builder.add_block(_render_inline(token), block_locator)
            case "fence" | "code_block":
                builder.add_code(token.content, block_locator, token.info)
            case "html_block":
                markup = _TAG_PATTERN.sub(_escape_unknown_tag, _HIDDEN_HTML_PATTERN.sub("", token.content))
                HtmlWalker(builder, block_locator).add_blocks(extract_main_content(load_page(markup)))
            case "table_open":
                add_table(builder, _iter_table_rows(tokens, locator))


def _iter_table_rows(tokens: Iterator[Token], locator: LocatorFields | None) -> Iterator[Row]:
    cells: list[str] = []
    row_locator: LocatorFields = {}
    is_first_row = True
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            cells, row_locator = [], _get_locator(token, locator)
        elif token.type == "inline":
            text = _render_inline(token)
            cells.append(strip_link_urls(text) if is_first_row else text)
        elif token.type == "tr_close":
            yield Row(cells, row_locator, is_marked_header=is_first_row)
            is_first_row = False


def _get_locator(token: Token, fixed_locator: LocatorFields | None) -> LocatorFields:
    if fixed_locator is not None:
        return fixed_locator
    return {"lines": (token.map[0] + 1, token.map[1])} if token.map else {}


def _escape_unknown_tag(match: re.Match[str]) -> str:
    return match[0] if match["name"].lower() in _KNOWN_TAGS else html.escape(match[0], quote=False)


def _render_inline(token: Token) -> str:
    return join_runs(_iter_runs(token)).replace(" \n", "\n")


def _iter_runs(token: Token) -> Iterator[Run]:
    # The tag and the resulting style of each open element.
    open_elements = [("", RunStyle())]
    # Treating an asterisk between digits as emphasis would turn 2*3*4 into 234.
    has_multiplication = re.search(r"\d\*\d", token.content) is not None
    # An unclosed tag is a placeholder such as <s>, and must not strike out the rest of the paragraph.
    closed_tags = {name.lower() for name in re.findall(r"</(\w+)", token.content)}
    for child in token.children or ():
        tag, url, nesting, text = child.tag, str(child.attrs.get("href", "")), child.nesting, child.content
        if child.type in ("softbreak", "hardbreak"):
            text = "\n"
        elif child.type == "html_inline":
            match = _TAG_PATTERN.fullmatch(text)
            if match and (tag := match["name"].lower()) in _KNOWN_TAGS:
                href = _HREF_PATTERN.search(text)
                url = html.unescape("".join(href.groups(""))) if href else ""
                nesting = 0 if tag not in closed_tags else -1 if match["slash"] else 1
                text = " " if tag in BLOCK_TAGS or tag == "br" else ""
            elif text.startswith("<!--"):
                text = ""
        elif tag == "em" and child.markup == "*" and has_multiplication:
            text = "*"
        if child.markup == "autolink":
            continue
        if nesting > 0:
            open_elements.append((tag, apply_inline_tag(open_elements[-1][1], tag, url)))
        elif nesting < 0 and open_elements[-1][0] == tag:
            open_elements.pop()
        yield Run(text, open_elements[-1][1])
