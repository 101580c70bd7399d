"""Parses MHTML, in which browsers, office suites and wikis save a page with its pictures."""

from pathlib import Path
from urllib.parse import unquote

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.mime import decode_part, get_part_content, load_message
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.web.html import extract_main_content, load_page, read_page_metadata
from citewell_knowledge.parsers.web.walker import HtmlWalker


def parse_mhtml(path: Path, options: ParseOptions) -> Document:
    parts = [part for part in load_message(path.read_bytes()).walk() if not part.is_multipart()]
    page_parts = [part for part in parts if part.get_content_type() == "text/html"]
    resources = {
        _get_resource_key(reference): part
        for part in parts
        if part.get_content_type() not in ("text/html", "image/svg+xml")
        for reference in (part.get("content-location"), part.get("content-id"))
        if reference
    }
    builder = DocumentBuilder(number_paragraphs=True)
    picture_reader = PictureReader(builder, options)

    def add_picture(source: str) -> None:
        if (part := resources.get(_get_resource_key(source))) is not None:
            picture_reader.add_picture(get_part_content(part), {})
        picture_reader.add_data_url(source)

    metadata = Metadata()
    for index, part in enumerate(page_parts):
        page = load_page(decode_part(part, options.encoding))
        location = str(part.get("content-location", "")).strip()
        url = location if location.startswith(("http://", "https://")) else ""
        if not index:
            metadata = read_page_metadata(page, url)
        is_frameset = page.find(".//frameset") is not None
        # Excel saves each sheet as a frame, next to a frame for the sheet tabs.
        if not is_frameset and not location.endswith("/tabstrip.htm"):
            HtmlWalker(builder, {}, url, add_picture).add_blocks(extract_main_content(page))
        # Unless the root is a frameset, the other pages are advertisements, page headers and the like.
        if not index and not is_frameset:
            break
    return builder.build_document("html", metadata)


def _get_resource_key(reference: str) -> str:
    """Return the last path segment, because a page and its parts often use different base URLs."""
    return unquote(reference).strip("<> ").removeprefix("cid:").rpartition("/")[2]
