"""Tests of PDF parsing, layout analysis, OCR and page rendering."""

import io
import json
import random
import re
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pypdfium2
import pytest
from docling_core.types.doc import BoundingBox, DocItemLabel, DoclingDocument, ProvenanceItem, Size
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.platypus import Table

from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.pdf.rendering import HIGHLIGHT_COLOR, render_page
from tests.support.documents import (
    build_pdf,
    draw_lines,
    generate_sentence,
    render_text_image,
    serialize_document,
)


def generate_lines(seed, word_count=60, width=45):
    return textwrap.wrap(generate_sentence(random.Random(seed), word_count), width)


def list_block_texts(document):
    return [block.text for block in document.blocks]


def test_parse_pdf_counts_blank_pages(parse_content):
    document = parse_content(
        "a.pdf",
        build_pdf(
            generate_lines(1),
            [],
            generate_lines(3),
            ["The valve opens at 7 bar.", *generate_lines(4)],
            generate_lines(5),
        ),
    )
    assert [chunk.locator.pages for chunk in chunk_document(document) if "7 bar" in chunk.text] == [(4, 4)]


@pytest.mark.parametrize(
    "is_interleaved", [True, False], ids=["drawn line by line", "drawn right column first"]
)
def test_parse_pdf_orders_two_columns_left_to_right(parse_content, is_interleaved):
    left, right = generate_lines(1), generate_lines(2)

    def draw_page(canvas):
        draw_lines(canvas, ["A title that runs across both of the columns"], y=760, size=20)
        lines = [(x, i, line) for x, column in ((320, right), (60, left)) for i, line in enumerate(column)]
        for x, i, line in sorted(lines, key=lambda entry: (entry[1], entry[0])) if is_interleaved else lines:
            draw_lines(canvas, [line], x, 720 - 12 * i)

    assert list_block_texts(parse_content("a.pdf", build_pdf(draw_page)))[1:] == [
        " ".join(left),
        " ".join(right),
    ]


def test_parse_pdf_keeps_headings_and_removes_headers_and_footers(parse_content):
    def create_page_drawer(number):
        def draw_page(canvas):
            draw_lines(canvas, ["Pump manual, internal"], y=810, size=8)
            draw_lines(canvas, [f"Chapter {number}"], y=775, size=16)
            draw_lines(canvas, [f"{number}.1 Care"], y=740, font="Helvetica-Bold")
            draw_lines(canvas, generate_lines(number))
            draw_lines(canvas, [f"Page {number + 10} of 14"], y=30, size=8)

        return draw_page

    document = parse_content("a.pdf", build_pdf(*map(create_page_drawer, range(1, 5))))
    assert list_block_texts(document)[3:6] == ["Chapter 2", "2.1 Care", " ".join(generate_lines(2))]
    assert len(document.blocks) == 12
    assert document.blocks[5].locator.headings == ["Chapter 2", "2.1 Care"]


def test_parse_pdf_keeps_body_lines_that_differ_only_by_a_number(parse_content):
    pages = [
        lambda canvas, n=n: draw_lines(canvas, [f"The code is {n}", "Keep it."], y=800) for n in range(1, 6)
    ]
    assert re.findall(r"\d", parse_content("a.pdf", build_pdf(*pages)).text) == list("12345")


@pytest.mark.parametrize(
    "style", [[("GRID", (0, 0), (-1, -1), 0.5, "black")], []], ids=["ruled", "borderless"]
)
def test_parse_pdf_labels_table_cells_with_column_headers(parse_content, style):
    rows = [["Part", "Note", "Count", "Price"], ["Seal", "Keep away\nfrom heat", "4", "0.40"]]
    table = Table([*rows, ["Bolt", "", "12", "1.10"]], [90] * 4, style=style)

    def draw_page(canvas):
        table.wrapOn(canvas, 400, 400)
        table.drawOn(canvas, 72, 600)

    assert list_block_texts(parse_content("a.pdf", build_pdf(draw_page)))[1:] == [
        "Part: Seal | Note: Keep away from heat | Count: 4 | Price: 0.40",
        "Part: Bolt | Count: 12 | Price: 1.10",
    ]


def test_parse_pdf_dehyphenates_words_but_not_compounds(parse_content):
    lines = ["A self-locking nut needs no regular mainte-", "nance at all, and this one is also a self-"]
    lines += ["locking nut, which is sold as the part KX-", "1187."]
    assert parse_content("a.pdf", build_pdf(lines)).text == (
        "A self-locking nut needs no regular maintenance at all, and this one is also a self-locking nut, "
        "which is sold as the part KX-1187."
    )


def test_parse_pdf_joins_chinese_lines_without_spaces(parse_content):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    lines = ["员工每年可以享受十五天带薪年", "假，须提前一周向主管申请。"]
    assert parse_content(
        "a.pdf", build_pdf(lambda canvas: draw_lines(canvas, lines, font="STSong-Light"))
    ).text == "".join(lines)


def test_parse_pdf_assigns_both_pages_only_to_sentence_across_page_break(parse_content):
    document = parse_content(
        "a.pdf", build_pdf(["First comes this. The valve"], ["opens slowly. Then the rest."])
    )
    assert [(block.text, block.locator.pages) for block in document.blocks] == [
        ("First comes this.", (1, 1)),
        ("The valve opens slowly.", (1, 2)),
        ("Then the rest.", (2, 2)),
    ]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_parse_pdf_extracts_rotated_text(parse_content, angle):
    def draw_page(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        draw_lines(canvas, generate_lines(1), -100, 100)

    assert parse_content("a.pdf", build_pdf(draw_page)).text == " ".join(generate_lines(1))


@pytest.mark.parametrize("seed", range(40))
def test_parse_pdf_keeps_every_word_in_random_layouts(parse_content, seed):
    rng, words = random.Random(seed), [f"w{n}x" for n in range(300)]

    def draw_page(canvas):
        for _ in range(rng.choice([0, 6, 14])):
            x, y = rng.randrange(40, 500, 60), rng.randrange(200, 700, 50)
            canvas.line(x, y, x + rng.choice([120, 300]), y)
            canvas.line(x, y, x, y - rng.choice([100, 300]))
        remaining_words = iter(words)
        while line := [
            word for _, word in zip(range(rng.choice([1, 1, 2, 7])), remaining_words, strict=False)
        ]:
            position = rng.randrange(45, 400, 60), rng.randrange(150, 700, 7)
            draw_lines(canvas, [" ".join(line) + " "], *position, size=rng.choice([6, 9, 9, 13]))

    content = build_pdf(draw_page)
    # Compare with PDFium's own text, because it drops a word that is drawn exactly over a similar one.
    extracted_text = pypdfium2.PdfDocument(content)[0].get_textpage().get_text_range()
    assert set(re.findall(r"w\d+x", parse_content("a.pdf", content).text)) == set(
        re.findall(r"w\d+x", extracted_text)
    )


def test_parse_pdf_extracts_form_field_values(parse_content):
    def draw_page(canvas):
        draw_lines(canvas, ["Order number:"])
        canvas.acroForm.textfield(value="KX-1187", x=150, y=714, width=120, height=18, fontSize=10)

    assert parse_content("a.pdf", build_pdf(draw_page)).text == "Order number: KX-1187"


def test_parse_pdf_extracts_metadata_and_removes_null_characters(parse_content):
    def draw_page(canvas):
        canvas.setTitle("Pump\x00 manual")
        canvas.setAuthor("Service team")
        canvas.setSubject("See https://example.com/pump")
        canvas.addLiteral(r"BT /F1 10 Tf 72 700 Td (The pump\000 is blue.) Tj ET")

    document = parse_content("a.pdf", build_pdf(draw_page))
    assert document.text == "The pump is blue."
    metadata = document.metadata
    assert (metadata.title, metadata.author, metadata.url) == (
        "Pump manual",
        "Service team",
        "https://example.com/pump",
    )


def test_parse_pdf_requires_correct_password(parse_content, capture_error):
    encrypted_pdf = build_pdf(["Locked text."], encrypt="sesame")
    assert capture_error("a.pdf", encrypted_pdf).code == "PASSWORD_REQUIRED"
    assert capture_error("a.pdf", encrypted_pdf, password="other").code == "WRONG_PASSWORD"
    assert parse_content("a.pdf", encrypted_pdf, password="sesame").text == "Locked text."


@pytest.mark.slow
def test_parse_pdf_runs_ocr_only_on_scanned_page(parse_content, capture_error):
    scan = ImageReader(render_text_image("The boiler was replaced in March."))
    content = build_pdf(
        generate_lines(1), lambda canvas: canvas.drawImage(scan, 50, 500, 450, 150), generate_lines(3)
    )
    error = capture_error("a.pdf", content, ocr=False)
    assert (error.code, "Page 2" in error.detail) == ("OCR_DISABLED", True)
    with pytest.raises(OcrRequired):
        parse_content("a.pdf", content, defer_ocr=True)
    document = parse_content("a.pdf", content)
    assert document.ocr_pages == [2]
    assert [block.locator.pages for block in document.blocks if "boiler was replaced" in block.text] == [
        (2, 2)
    ]


@pytest.mark.slow
def test_parse_image_handles_transparent_background(parse_content):
    assert (
        parse_content("a.png", serialize_document(render_text_image("Gate code 4471", "RGBA"), "PNG")).text
        == "Gate code 4471"
    )


def test_render_page_highlights_only_the_passage(write_file):
    path = write_file(
        build_pdf(["Nothing."], ["The first line is plain.", *[""] * 9, "The valve opens at 7 bar."])
    )
    image = Image.open(io.BytesIO(render_page(path, 2, "The valve\nopens at 7 bar.", 595, None)))
    highlighted_rows = {y for y in range(image.height) if image.getpixel((72, y)) == HIGHLIGHT_COLOR}
    assert highlighted_rows and highlighted_rows <= set(range(228, 248))
    with pytest.raises(ParseError, match="NO_SUCH_PAGE"):
        render_page(path, 3, "", 595, None)


@pytest.fixture
def docling_serve():
    """A mock docling-serve server that responds with `server.status` and `server.outcome`."""
    document = DoclingDocument(name="file")
    document.add_page(1, Size(width=600, height=800))
    provenance = ProvenanceItem(page_no=1, bbox=BoundingBox(l=0, t=0, r=1, b=1), charspan=(0, 1))
    document.add_text(DocItemLabel.TEXT, "As the layout model read it.", prov=provenance)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received = self.path, self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(server.status)
            self.end_headers()
            body = {"status": server.outcome, "document": {"json_content": document.export_to_dict()}}
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.outcome = 200, "success"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_docling_provider_parses_or_fails_without_fallback(parse_content, capture_error, docling_serve):
    content = build_pdf(["Text that PDFium could read."], encrypt="sesame")
    url = f"http://127.0.0.1:{docling_serve.server_port}"
    options = {"pdf_provider": "docling", "docling_url": url, "password": "sesame"}
    document = parse_content("a.pdf", content, **options)
    assert (document.provider, document.text) == ("docling", "As the layout model read it.")
    assert document.blocks[0].locator.pages == (1, 1)
    path, body = docling_serve.received
    assert path == "/v1/convert/file" and b"%PDF" in body and b"/Encrypt" not in body
    assert capture_error("a.pdf", build_pdf(["One."], ["Two."]), **options).code == "PROVIDER_FAILED"
    docling_serve.outcome = "partial_success"
    assert capture_error("a.pdf", content, **options).code == "PROVIDER_FAILED"
    docling_serve.status = 503
    assert capture_error("a.pdf", content, **options).code == "PROVIDER_UNAVAILABLE"
