"""Generates text, PDF, image and Office documents for tests and benchmarks."""

import io
import random
import tempfile
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.options import ParseOptions

SYLLABLES = ["ba", "de", "fi", "go", "hu", "ka", "le", "mi", "no", "pu", "ra", "se", "ti", "vo", "zu"]


def generate_sentence(rng: random.Random, word_count: int | None = None) -> str:
    generated_words = (
        "".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(word_count or rng.randint(5, 24))
    )
    return " ".join(generated_words).capitalize() + "."


def generate_paragraph(rng: random.Random) -> str:
    return " ".join(generate_sentence(rng) for _ in range(rng.randint(1, 7)))


def build_pdf(*pages, **options) -> bytes:
    """Build a PDF. Each of `pages` is a list of lines or a function that draws on the canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            draw_lines(canvas, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def draw_lines(canvas, lines, x=72, y=720, font="Helvetica", size=10):
    canvas.setFont(font, size)
    for i, line in enumerate(lines):
        canvas.drawString(x, y - 1.2 * size * i, line)


def render_text_image(text: str, mode: str = "RGB") -> Image.Image:
    image = Image.new(mode, (900, 300), (0, 0, 0, 0) if mode == "RGBA" else "white")
    ImageDraw.Draw(image).text((40, 120), text, "black", ImageFont.load_default(44))
    return image


def serialize_document(document, *options) -> bytes:
    """Return the bytes of a python-docx, python-pptx, openpyxl or Pillow object."""
    file = io.BytesIO()
    document.save(file, *options)
    return file.getvalue()


def parse_text(file_name: str, text: str) -> Document:
    """Parse `text` in this process, as the content of a file named `file_name`."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(text)
        return parse_file(Path(file.name), file_name, ParseOptions())


def build_archive(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def build_epub(chapters, extra_entries=()):
    """Build a book whose chapters are stored in reverse order."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{number}" href="text/part%20{number}.xhtml"/>' for number in reversed(numbers)
    )
    spine = "".join(f'<itemref idref="c{number}"/>' for number in numbers)
    package = f"""<package xmlns="http://www.idpf.org/2007/opf"><metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
    <dc:title>Pump manual</dc:title></metadata><manifest>{items}</manifest><spine>{spine}</spine></package>"""
    page = '<?xml version="1.0"?><html><head><title/></head><body>{}</body></html>'
    return build_archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
            "book/content.opf": package,
            **{
                f"book/text/part {number}.xhtml": page.format(chapters[number])
                for number in reversed(numbers)
            },
            **dict(extra_entries),
        }
    )
