"""Tests that a PDF's text is what a reader sees: links, pictures, check boxes, strikeouts and superscripts."""

import io

import pytest
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfdoc
from reportlab.platypus import Paragraph

from citewell_knowledge.parsers.errors import OcrRequired
from citewell_knowledge.parsers.pdf.rendering import HIGHLIGHT_COLOR, render_page
from tests.support.documents import build_pdf, draw_lines, render_text_image

BODY_LINES = [
    "Visitors must sign the register at the front desk before they enter.",
    "The laboratory closes at 18:30 on weekdays and stays closed at weekends.",
]
COVERS = ["Dental cover", "Vision cover", "Travel cover"]


def build_markup_pdf(markup):
    def draw_page(canvas):
        paragraph = Paragraph(markup, ParagraphStyle("body", fontSize=11, leading=15))
        paragraph.wrapOn(canvas, 450, 200)
        paragraph.drawOn(canvas, 72, 600)

    return build_pdf(draw_page)


@pytest.mark.parametrize(
    ("markup", "expected_text"),
    [
        ("It costs <strike>25</strike> 32 euros.", "It costs 32 euros."),
        ("<strike>Wait 30 days.</strike><br/>Wait 90 days.", "Wait 90 days."),
        ("It costs <u>32 euros</u> a day.", "It costs 32 euros a day."),
        ("Up to 10<super>3</super> or 10<super>-12</super> units.", "Up to 10^3 or 10^-12 units."),
        ("The age is 18<super>1</super>, by law.<super>2</super> Ask.", "The age is 18^1, by law.^2 Ask."),
        ("On the 4<super>th</super>, CO<sub>2</sub> was 5.3<super>a</super>.", "On the 4th, CO2 was 5.3^a."),
        ("<super>1</super>2009 data only.", "1 2009 data only."),
        (
            'Use the <a href="https://example.com/a (1)">leave form</a> today.',
            "Use the [leave form](https://example.com/a%20%281%29) today.",
        ),
        ('See <a href="https://example.com/">https://example.com</a>.', "See https://example.com."),
    ],
)
def test_inline_formatting_is_preserved(parse_content, markup, expected_text):
    assert parse_content("a.pdf", build_markup_pdf(markup)).text == expected_text


def test_strikeout_annotation_removes_text_but_a_long_line_does_not(parse_content):
    def draw_page(canvas):
        draw_lines(canvas, ["Notice: 30 days 90 days", "A gridline crosses this label."], font="Courier")
        entries = {"Subtype": pdfdoc.PDFName("StrikeOut"), "Rect": pdfdoc.PDFArray([120, 718, 162, 728])}
        canvas._addAnnotation(pdfdoc.PDFDictionary(entries))
        canvas.line(40, 711, 500, 711)

    text = parse_content("a.pdf", build_pdf(draw_page)).text
    assert text.split() == ["Notice:", "90", "days", "A", "gridline", "crosses", "this", "label."]


@pytest.mark.parametrize("kind", ["check box", "radio button", "drawing"])
def test_check_boxes_show_their_state(parse_content, kind):
    def draw_page(canvas):
        for index, cover in enumerate(COVERS):
            y, is_checked = 700 - 20 * index, index == 1
            draw_lines(canvas, [cover], x=92, y=y + 3)
            if kind == "check box":
                canvas.acroForm.checkbox(checked=is_checked, x=72, y=y, size=12)
            elif kind == "radio button":
                canvas.acroForm.radio(
                    name="cover", value=f"v{index}", selected=is_checked, x=72, y=y, size=12
                )
            else:
                canvas.rect(72, y, 12, 12)
                canvas.lines([(74, y + 2, 82, y + 10), (74, y + 10, 82, y + 2)] * is_checked)

    document = parse_content("a.pdf", build_pdf(draw_page))
    assert document.text == "☐ Dental cover\n☒ Vision cover\n☐ Travel cover"


@pytest.mark.parametrize(
    ("angle", "size", "gray", "alpha"),
    [(45, 48, 0.85, 1), (-30, 60, 0, 1), (30, 12, 0, 0.2), (0, 60, 0.8, 1)],
)
def test_watermark_is_removed(parse_content, angle, size, gray, alpha):
    def draw_page(canvas):
        draw_lines(canvas, BODY_LINES, y=420)
        canvas.translate(100, 400)
        canvas.rotate(angle)
        canvas.setFillGray(gray, alpha)
        draw_lines(canvas, ["INTERNAL USE"], 0, 0, size=size)

    assert parse_content("a.pdf", build_pdf(draw_page)).text.split() == " ".join(BODY_LINES).split()


def test_light_title_and_slanted_label_are_not_watermarks(parse_content):
    def draw_page(canvas):
        canvas.rect(0, 0, 600, 850, fill=1)
        canvas.setFillGray(0.85)
        draw_lines(canvas, ["Annual report"], y=420, size=48)
        draw_lines(canvas, BODY_LINES, y=300)
        canvas.setFillGray(0.4)
        canvas.rotate(45)
        draw_lines(canvas, ["September"], 200, 0)

    text = parse_content("a.pdf", build_pdf(draw_page)).text
    assert "Annual report" in text and "September" in text


def draw_picture_page(canvas, strip_count=1):
    picture = render_text_image("Proxy port: 8471")
    draw_lines(canvas, BODY_LINES)
    height = picture.height // strip_count
    for top in range(0, picture.height, height):
        strip = ImageReader(picture.crop((0, top, picture.width, top + height)))
        canvas.drawImage(strip, 72, 650 - (top + height) / 2, 450, height / 2)
    draw_lines(canvas, ["Ask the service desk."], y=450)


@pytest.mark.slow
@pytest.mark.parametrize("strip_count", [1, 15])
def test_picture_on_text_page_is_read_once_in_reading_order(parse_content, strip_count):
    def draw_page(canvas):
        draw_picture_page(canvas, strip_count)

    document = parse_content("a.pdf", build_pdf(["The cover page."], draw_page, draw_page))
    texts = [block.text for block in document.blocks]
    assert texts.count("Proxy port: 8471") == 1 and document.warnings == []
    index = texts.index("Proxy port: 8471")
    assert (document.blocks[index].locator.pages, texts[index + 1]) == ((2, 2), "Ask the service desk.")


def test_picture_on_text_page_is_deferred_or_reported(parse_content):
    content = build_pdf(["The cover page."], draw_picture_page)
    with pytest.raises(OcrRequired):
        parse_content("a.pdf", content, defer_ocr=True)
    warnings = parse_content("a.pdf", content, ocr=False).warnings
    assert [(warning.code, warning.locator.pages) for warning in warnings] == [("OCR_DISABLED", (2, 2))]


def test_logo_and_scan_with_text_layer_need_no_ocr(parse_content):
    def draw_page(canvas):
        canvas.drawImage(ImageReader(render_text_image("Alder Logistics")), 72, 780, 120, 40)
        canvas.drawImage(ImageReader(render_text_image(BODY_LINES[0])), 60, 640, 450, 150)
        draw_lines(canvas, BODY_LINES)

    assert parse_content("a.pdf", build_pdf(draw_page), defer_ocr=True).warnings == []


@pytest.mark.slow
@pytest.mark.parametrize("has_text_layer", [False, True], ids=["scan", "picture"])
def test_render_page_highlights_recognized_text(write_file, has_text_layer):
    def draw_page(canvas):
        draw_lines(canvas, BODY_LINES * has_text_layer, y=800)
        canvas.drawImage(ImageReader(render_text_image("Lunch is served at noon.")), 72, 600, 450, 150)
        canvas.drawImage(ImageReader(render_text_image("The boiler was replaced.")), 72, 300, 450, 150)

    image = Image.open(
        io.BytesIO(render_page(write_file(build_pdf(draw_page)), 1, "The boiler was replaced.", 595, None))
    )
    highlighted_rows = {y for y in range(image.height) if image.getpixel((150, y)) == HIGHLIGHT_COLOR}
    assert highlighted_rows and highlighted_rows <= set(range(440, 490))


def test_monospace_lines_are_a_code_block_unless_they_are_prose(parse_content):
    code = "for name in names:\n    if name:\n        backup(name)\n\nexit(0)"

    def draw_page(canvas):
        draw_lines(canvas, ["Run this script:"])
        draw_lines(canvas, code.split("\n"), y=700, font="Courier")
        draw_lines(canvas, ["The letter follows."], y=620)
        draw_lines(canvas, BODY_LINES, y=600, font="Courier")

    blocks = parse_content("a.pdf", build_pdf(draw_page)).blocks
    assert [block.text for block in blocks if block.kind == "code"] == [f"```\n{code}\n```"]


def test_free_text_annotation_is_read_at_its_position(parse_content):
    def draw_page(canvas):
        draw_lines(canvas, BODY_LINES[:1])
        canvas.freeTextAnnotation("Closed on 3 May.", "/Helv 10 Tf", (72, 650, 300, 670))
        draw_lines(canvas, BODY_LINES[1:], y=600)

    blocks = parse_content("a.pdf", build_pdf(draw_page)).blocks
    assert [block.text for block in blocks] == [BODY_LINES[0], "Closed on 3 May.", BODY_LINES[1]]
