"""Parses PDFs. The default provider uses PDFium's text layer, and OCR for pictures and scanned pages."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from PIL.Image import Image

from citewell_knowledge.parsers import limits, ocr
from citewell_knowledge.parsers.builder import DocumentBuilder, normalize_property
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.layout.assembly import add_pages
from citewell_knowledge.parsers.layout.geometry import Page, Picture, rotate_box
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pdf.loading import load_page, open_pdf
from citewell_knowledge.parsers.pdf.pages import TextPage, extract_text_page
from citewell_knowledge.parsers.pdf.pictures import render_picture
from citewell_knowledge.parsers.pictures import VISION_IMAGE_PIXELS, PictureReader
from citewell_knowledge.parsers.properties import build_metadata

_URL_PATTERN = re.compile(r"https?://\S+")


def parse_pdf(path: Path, options: ParseOptions) -> Document:
    with closing(open_pdf(path, options.password)) as pdf:
        limits.PAGE_LIMIT.check_value(len(pdf))
        text_pages = list(_iter_text_pages(pdf, options))
        ocr_pages = [number for number, page in enumerate(text_pages, 1) if page is None]
        metadata = _read_metadata(pdf)
        if options.pdf_provider == "docling":
            from citewell_knowledge.parsers.pdf.docling_provider import parse_with_docling

            return parse_with_docling(path, options, metadata, ocr_pages)
        builder = DocumentBuilder()
        reader = PictureReader(builder, options)
        pages = [
            _attach_pictures(pdf, text_page, reader, builder) if text_page else _recognize_page(pdf, number)
            for number, text_page in enumerate(text_pages, 1)
        ]
        add_pages(builder, pages)
    return builder.build_document("pdfium", metadata, ocr_pages)


def _iter_text_pages(pdf: Any, options: ParseOptions) -> Iterator[TextPage | None]:
    """Yield each page's text layer, or None for a page that needs OCR."""
    character_count = 0
    for page_number in range(1, len(pdf) + 1):
        text_page = extract_text_page(pdf, page_number)
        if text_page is None:
            ocr.require_ocr(options, f"Page {page_number} has no usable text layer and")
        else:
            character_count += sum(len(span.text) for span in text_page.page.spans)
            limits.CHARACTER_LIMIT.check_value(character_count)
        yield text_page


def _attach_pictures(pdf: Any, text_page: TextPage, reader: PictureReader, builder: DocumentBuilder) -> Page:
    page = text_page.page
    locator = {"pages": (page.number, page.number)}
    for region in text_page.picture_regions:
        left, _, top, _ = rotate_box(region.box, text_page.quarter_turns)
        render = partial(render_picture, pdf, page.number, region)
        page.pictures.append(
            Picture(left, top, partial(reader.add_picture, region.digest, locator, decode_image=render))
        )
    # Typed text can overlap the text layer, so it is ordered like the text of a picture.
    for box, text in text_page.free_texts:
        left, _, top, _ = rotate_box(box, text_page.quarter_turns)
        page.pictures.append(Picture(left, top, partial(builder.add_block, text, locator)))
    if text_page.has_drawing:
        describe = partial(reader.request_description, partial(_render_page, pdf, page.number), locator)
        page.pictures.append(Picture(0, page.bottom, describe))
    page.pictures.sort(key=lambda picture: picture.top)
    return page


def _render_page(pdf: Any, page_number: int) -> Image:
    with closing(load_page(pdf, page_number)) as pdf_page:
        image: Image = pdf_page.render(VISION_IMAGE_PIXELS / max(pdf_page.get_size())).to_pil().copy()
    return image


def _read_metadata(pdf: Any) -> Metadata:
    def get_property(key: str) -> str | None:
        try:
            return normalize_property(pdf.get_metadata_value(key))
        except UnicodeError:
            return None

    values = (get_property(key) or "" for key in ("URL", "Url", "Source", "Subject", "Keywords"))
    url = next((match[0] for value in values if (match := _URL_PATTERN.search(value))), None)
    properties = {key.lower(): get_property(key) for key in ("Title", "Author", "Subject", "Keywords")}
    return build_metadata(properties, url=url, page_count=len(pdf))


def _recognize_page(pdf: Any, page_number: int) -> Page:
    with closing(load_page(pdf, page_number)) as pdf_page:
        width, height = pdf_page.get_size()
        scale = ocr.MAX_IMAGE_PIXELS / max(width, height)
        return Page(page_number, 0, height, ocr.recognize_text(pdf_page.render(scale).to_pil(), scale))
