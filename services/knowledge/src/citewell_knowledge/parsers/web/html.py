"""Parses the main content of an HTML page, without navigation and other boilerplate. Fetches no resources."""

import re
from pathlib import Path
from typing import Any

from lxml import etree, html

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder, normalize_property
from citewell_knowledge.parsers.characters import normalize_text
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.web.accordions import expand_accordions
from citewell_knowledge.parsers.web.walker import HtmlWalker

_BOILERPLATE_XPATH = (
    "//head | //script | //style | //noscript | //template | //svg | //iframe | //nav | //select"
    " | //button[not(ancestor::h2 or ancestor::h3 or ancestor::h4)] | //*[@hidden and @hidden!='until-found']"
    " | //*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"
    " | //footer[not(ancestor::article or ancestor::main or ancestor::blockquote)]"
    " | //*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_NAVIGATION_NAME_PATTERN = re.compile(
    r"(?i)(?<![a-z])(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|sidebar|toc|pagination|footer|header"
    r"|skip|share|editsection|dropdown|portlet|catlinks|backlink)(?![a-z])"
)
_PRESENTATIONAL_TAGS = ("b", "strong", "i", "em", "u", "span", "font", "small", "mark", "abbr", "cite", "kbd")
_CSS_CLASS_SELECTOR_PATTERN = re.compile(r"\w*\.([\w-]+)")
# Maps a tag to the CSS declaration that has the same effect.
_DECLARATION_PATTERNS = {
    "del": re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE),
    "sup": re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE),
}


def parse_html(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    page = load_page(text)
    metadata = read_page_metadata(page).model_copy(update={"encoding": encoding})
    base_url = page.xpath("string(//base/@href[starts-with(., 'http')])") or metadata.url or ""
    builder = DocumentBuilder(number_paragraphs=True)
    HtmlWalker(builder, {}, base_url, PictureReader(builder, options).add_data_url).add_blocks(
        extract_main_content(page)
    )
    return builder.build_document("html", metadata)


def load_page(text: str) -> Any:
    """Parse `text` as HTML, and return the root element."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Keep the content after the closing tags, as browsers do. The appended element makes an empty page parseable.
    markup = re.sub(r"(?i)</(?:body|html)>", "", normalize_text(text)).encode() + b"<p>"
    page = html.document_fromstring(markup, parser)
    # With `huge_tree`, nesting depth is the only libxml2 limit that a file within our size limits can exceed.
    if any(error.type == etree.ErrorTypes.ERR_RESOURCE_LIMIT for error in parser.error_log):
        raise limits.NESTING_LIMIT.create_error()
    return page


def read_page_metadata(page: Any, default_url: str = "") -> Metadata:
    canonical_url = page.xpath("string(//link[@rel='canonical']/@href[starts-with(., 'http')])")
    return Metadata(
        title=normalize_property(page.findtext("head/title")),
        author=normalize_property(page.xpath("string(//meta[@name='author']/@content)")),
        url=normalize_property(canonical_url or default_url),
    )


def extract_main_content(page: Any) -> Any:
    """Remove the boilerplate from `page`, and return the element that contains its main content."""
    _convert_styles_to_tags(page)
    expand_accordions(page)
    for element in page.xpath(_BOILERPLATE_XPATH):
        if element.tag not in ("html", "body"):
            element.drop_tree()
    for element in page.xpath("//body//*[.//a]"):
        is_navigation = element.tag in ("header", "aside") or _NAVIGATION_NAME_PATTERN.search(
            f"{element.get('class')} {element.get('id')}"
        )
        if (
            is_navigation
            and _is_mostly_links(element)
            and not element.xpath("self::h2|self::h3|descendant-or-self::h1")
        ):
            element.drop_tree()
    etree.strip_tags(page, *_PRESENTATIONAL_TAGS)
    _check_nesting(page)
    main_elements = page.xpath("//main | //*[@role='main']")
    return (
        main_elements[0]
        if main_elements and 2 * _measure_text_length(main_elements[0]) > _measure_text_length(page)
        else page
    )


def _convert_styles_to_tags(page: Any) -> None:
    """Wrap the content of elements that a `style` attribute or a class rule strikes out or raises."""
    style_sheet = re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", "".join(page.xpath("//style/text()")))
    rules = [rule.rpartition("{") for rule in style_sheet.split("}")]
    for tag, pattern in _DECLARATION_PATTERNS.items():
        class_names = {
            match[1]
            for selectors, _, declarations in rules
            if pattern.search(declarations)
            for selector in selectors.split(",")
            if (match := _CSS_CLASS_SELECTOR_PATTERN.fullmatch(selector.strip()))
        }
        for element in page.xpath("//body//*[@style or @class]" if class_names else "//body//*[@style]"):
            if pattern.search(element.get("style", "")) or class_names.intersection(element.classes):
                for target in element.xpath(".//td") if element.tag in ("tr", "table") else [element]:
                    wrapper = target.makeelement(tag)
                    wrapper.text, target.text = target.text, None
                    wrapper.extend(list(target))
                    target.append(wrapper)


def _measure_text_length(element: Any) -> int:
    return sum(map(len, element.text_content().split()))


def _is_mostly_links(element: Any) -> bool:
    return 2 * sum(map(_measure_text_length, element.iter("a"))) > _measure_text_length(element)


def _check_nesting(page: Any) -> None:
    depth = 0
    for event, _ in etree.iterwalk(page, events=("start", "end")):
        depth += 1 if event == "start" else -1
        limits.NESTING_LIMIT.check_value(depth)
