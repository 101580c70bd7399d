"""Measures how much picture reading adds to the CPU time of parsing and chunking a file.

Usage: python -m benchmarks.pictures [FILE ...]

It also generates files with a logo, a header picture on every page and a photograph.
"""

import argparse
import io
import tempfile
import textwrap
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import docx
import numpy as np
import pptx
from PIL import Image, ImageDraw, ImageFont
from pptx.util import Inches
from reportlab.lib.utils import ImageReader

from benchmarks.reading import generate_pages
from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from tests.support.documents import build_pdf, draw_lines, serialize_document

PAGE_COUNT = 20
RUN_COUNT = 5


def generate_pictures():
    """Return each picture's content and width in inches. The first one is repeated on every page."""
    header, logo = Image.linear_gradient("L").resize((1200, 150)), Image.new("RGB", (600, 200), "white")
    ImageDraw.Draw(logo).text((40, 40), "Alder", "navy", ImageFont.load_default(120))
    # Noise at several scales has about the spectrum and file size of a photograph.
    rng = np.random.default_rng(1)
    layers = [
        Image.fromarray(rng.integers(0, 256, (3 * size, 4 * size, 3), np.uint8)).resize((1600, 1200))
        for size in (2, 8, 32, 128)
    ]
    photograph = Image.fromarray(np.average(layers, axis=0, weights=(8, 4, 2, 1)).astype(np.uint8))
    return [
        (serialize_document(header, "PNG"), 6),
        (serialize_document(logo, "PNG"), 2.5),
        (serialize_document(photograph, "JPEG"), 5),
    ]


def generate_files():
    document, presentation, pdf_pages = docx.Document(), pptx.Presentation(), []
    all_pictures = generate_pictures()

    def draw_page(paragraphs, pictures, canvas):
        for index, (content, width) in enumerate(pictures):
            image = ImageReader(io.BytesIO(content))
            height = 72 * width * image.getSize()[1] / image.getSize()[0]
            canvas.drawImage(image, 72, (780, 700, 400)[index], 72 * width, height)
        draw_lines(canvas, textwrap.wrap(" ".join(paragraphs), 100), y=380, size=8)

    for number, paragraphs in enumerate(generate_pages(PAGE_COUNT)):
        pictures = all_pictures[:1] if number else all_pictures
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(paragraphs)
        for content, width in pictures:
            document.add_picture(io.BytesIO(content), Inches(width))
            slide.shapes.add_picture(io.BytesIO(content), 0, 0, Inches(width))
        for text in paragraphs:
            document.add_paragraph(text)
        pdf_pages.append(partial(draw_page, paragraphs, pictures))
    return {
        "report.docx": serialize_document(document),
        "report.pptx": serialize_document(presentation),
        "report.pdf": build_pdf(*pdf_pages),
    }


def measure_cpu_seconds(path):
    started_at = time.process_time()
    chunk_document(parse_file(path, path.name, ParseOptions()))
    return time.process_time() - started_at


def compare_times(path):
    """Return the least CPU time with and without picture reading. The runs alternate."""
    runs = []
    for _ in range(RUN_COUNT):
        seconds = measure_cpu_seconds(path)
        with patch.object(PictureReader, "add_picture"):
            runs.append((seconds, measure_cpu_seconds(path)))
    return map(min, zip(*runs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="measure these too")
    paths = parser.parse_args().files
    with tempfile.TemporaryDirectory() as directory:
        for name, content in generate_files().items():
            paths.append(Path(directory, name))
            paths[-1].write_bytes(content)
        for path in paths:
            seconds, baseline_seconds = compare_times(path)
            ratio = seconds / baseline_seconds
            print(
                f"{path.name}: {seconds:.3f} s, {baseline_seconds:.3f} s without pictures, ratio {ratio:.2f}"
            )


if __name__ == "__main__":
    main()
