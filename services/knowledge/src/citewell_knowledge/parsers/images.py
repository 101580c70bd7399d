"""Parses images, including multi-page TIFFs, with OCR."""

from pathlib import Path

from PIL import Image

from citewell_knowledge.parsers import limits, ocr
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.layout.assembly import add_pages
from citewell_knowledge.parsers.layout.geometry import Page
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader, normalize_image


def parse_image(path: Path, options: ParseOptions) -> Document:
    pages = []
    with Image.open(path) as image:
        page_count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        limits.PAGE_LIMIT.check_value(page_count)
        for index in range(page_count):
            image.seek(index)
            limits.PIXEL_LIMIT.check_value(image.width * image.height)
            ocr.require_ocr(options, "An image")
            frame = normalize_image(image)
            pages.append(Page(index + 1, 0, frame.height, ocr.recognize_text(frame)))
    builder = DocumentBuilder()
    add_pages(builder, pages)
    if page_count == 1:
        PictureReader(builder, options).request_description(lambda: frame, {"pages": (1, 1)})
    return builder.build_document(
        "rapidocr", Metadata(page_count=page_count), [page.number for page in pages]
    )
