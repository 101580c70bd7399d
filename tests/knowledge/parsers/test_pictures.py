"""The shared handling of embedded pictures, warnings and document properties."""

import io
from datetime import date

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.properties import build_metadata

NOTICE = "The gate code is 4471"


def encode_image(image, image_format="PNG"):
    output = io.BytesIO()
    image.save(output, image_format)
    return output.getvalue()


def draw_text(text=NOTICE, font_size=28, color="black", background="white", image_format="PNG"):
    image = Image.new("RGBA" if background is None else "RGB", (font_size * 20, font_size * 5), background)
    ImageDraw.Draw(image).text((font_size, font_size), text, color, ImageFont.load_default(font_size))
    return encode_image(image, image_format)


def draw_texture(blur_radius):
    noise = np.random.default_rng(1).integers(0, 256, (600, 800, 3), np.uint8)
    return encode_image(Image.fromarray(noise).filter(ImageFilter.GaussianBlur(blur_radius)), "JPEG")


def build_document(*pictures, size_points=None, **options):
    builder = DocumentBuilder(number_paragraphs=True)
    builder.add_heading("Access", 1, {})
    reader = PictureReader(builder, ParseOptions(**options))
    for picture in pictures:
        reader.add_picture(picture, {}, size_points)
    builder.add_block("Ask at the desk.", {})
    return builder.build_document("test")


@pytest.mark.slow
def test_repeated_picture_is_read_once_and_does_not_shift_paragraph_numbers():
    document = build_document(draw_text(), draw_text())
    assert [(block.text, block.locator.paragraphs) for block in document.blocks] == [
        ("Access", (1, 1)),
        (NOTICE, (1, 1)),
        ("Ask at the desk.", (2, 2)),
    ]
    assert document.warnings == []


@pytest.mark.parametrize("font_size", [11, 16, 28, 60, 140])
@pytest.mark.parametrize(
    "style",
    [{}, {"color": "white", "background": "navy"}, {"background": None}, {"image_format": "JPEG"}],
    ids=["plain", "inverted", "transparent", "jpeg"],
)
def test_picture_with_text_requires_ocr(font_size, style):
    with pytest.raises(OcrRequired):
        build_document(draw_text(font_size=font_size, **style), defer_ocr=True)


def test_logos_and_textures_are_skipped_without_ocr_or_warning():
    assert build_document(draw_text("ACME"), draw_texture(0), draw_texture(3), defer_ocr=True).warnings == []
    assert build_document(draw_text(), size_points=(100, 25), defer_ocr=True).warnings == []


def test_small_picture_with_one_word_is_a_logo():
    assert build_document(draw_text("Northwind Co", font_size=16), defer_ocr=True).warnings == []


def test_unread_pictures_produce_warnings_that_survive_an_edit():
    document = build_document(draw_text(), draw_text()[:200], b"\x01\x00\x00\x00 EMF", ocr=False)
    assert [(warning.code, warning.locator.headings) for warning in document.warnings] == [
        ("OCR_DISABLED", ["Access"]),
        ("PICTURE_UNREADABLE", ["Access"]),
    ]
    assert document.replace_text("Other text").warnings == document.warnings


def test_document_with_only_an_unread_picture_fails_with_ocr_disabled():
    builder = DocumentBuilder()
    PictureReader(builder, ParseOptions(ocr=False)).add_picture(draw_text(), {"slides": (1, 1)})
    with pytest.raises(ParseError, match="OCR_DISABLED"):
        builder.build_document("test")


def test_warning_count_is_limited():
    builder = DocumentBuilder()
    builder.add_block("Text", {})
    for page in range(1, 500):
        builder.add_warning("PICTURE_UNREADABLE", "", {"pages": (page, page)})
    warnings = builder.build_document("test").warnings
    assert (len(warnings), warnings[-1].code) == (101, "TOO_MANY_WARNINGS")


def test_build_metadata_normalizes_properties():
    properties = {"Title": "Leave\0", "Date": date(2026, 3, 9), "tags": ["hr", 7], "draft": False}
    metadata = build_metadata(properties | {"nested": {"a": 1}, "empty": " "}, encoding="utf-8")
    assert (metadata.title, metadata.encoding) == ("Leave", "utf-8")
    assert metadata.properties == {"date": "2026-03-09", "tags": ["hr", 7], "draft": False}
