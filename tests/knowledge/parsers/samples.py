"""A generated sample file for each registered format."""

import datetime
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import docx
import pptx
from openpyxl import Workbook

from citewell_knowledge.parsers.libreoffice import find_libreoffice
from tests.support.documents import build_epub, build_pdf, render_text_image, serialize_document
from tests.support.outlook import build_compound_file, build_outlook_storage


class Sample(NamedTuple):
    build_content: Callable[[], bytes]
    # The text of one block, and that block's complete locator.
    expected_text: str
    expected_locator: dict
    # Whether the sample needs LibreOffice or OCR.
    is_slow: bool = False


def build_word_document():
    document = docx.Document()
    document.add_heading("Leave", 1)
    document.add_heading("Annual", 2)
    paragraph = document.add_paragraph("Staff get twen")
    paragraph.add_run("ty").bold = True
    paragraph.add_run(" days.")
    table = document.add_table(2, 3)
    for cell, text in zip(table._cells, ["Grade", "Days", "Note", "A", "25", "senior"], strict=True):
        cell.text = text
    # Word always ends a document with a paragraph, and LibreOffice needs it to export the table.
    document.add_paragraph()
    return document


def build_presentation():
    presentation = pptx.Presentation()
    for title in ("Plans", "", "Results"):
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        slide.shapes.title.text = title
    slide.placeholders[1].text = "Sales doubled"
    slide.notes_slide.notes_text_frame.text = "Mention the weather"
    return presentation


def build_workbook():
    workbook = Workbook()
    for row in (["Unit", "Day", "Share"], ["Sales", datetime.date(2026, 3, 9), 0.125], [None, "00731", "NA"]):
        workbook.active.append(row)
    workbook.active["C2"].number_format = "0.0%"
    workbook.active.merge_cells("A2:A3")
    workbook.active["A900"] = "Checked"
    return workbook


@cache
def convert_sample(source_format, target_format):
    return convert_content(SAMPLES[source_format].build_content(), source_format, target_format)


def convert_content(content, source_format, target_format):
    """Convert `content` with LibreOffice."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        source_path = directory / f"sample.{source_format}"
        source_path.write_bytes(content)
        arguments = [
            f"-env:UserInstallation={directory.as_uri()}",
            "--headless",
            "--convert-to",
            target_format,
        ]
        subprocess.run(
            [find_libreoffice(), *arguments, source_path], cwd=directory, check=True, capture_output=True
        )
        return source_path.with_suffix(f".{target_format}").read_bytes()


def _create_text_sample(text, expected_text, **expected_locator):
    return Sample(text.encode, expected_text, expected_locator)


def _create_image_sample(image_format):
    text = "Gate code 4471"
    return Sample(
        lambda: serialize_document(render_text_image(text), image_format),
        text,
        {"pages": (1, 1)},
        is_slow=True,
    )


def _create_converted_sample(source_format, target_format):
    return SAMPLES[source_format]._replace(
        build_content=partial(convert_sample, source_format, target_format), is_slow=True
    )


# Maps a target format to the format that its sample is converted from.
CONVERSION_SOURCES = {
    "doc": "docx",
    "rtf": "docx",
    "odt": "docx",
    "ppt": "pptx",
    "odp": "pptx",
    "xls": "xlsx",
    "ods": "xlsx",
}
SAMPLES = {
    "pdf": Sample(
        lambda: build_pdf(["Introduction."], ["The valve opens at 7 bar."]),
        "The valve opens at 7 bar.",
        {"pages": (2, 2)},
    ),
    "docx": Sample(
        lambda: serialize_document(build_word_document()),
        "Staff get twenty days.",
        {"paragraphs": (3, 3), "headings": ["Leave", "Annual"]},
    ),
    "pptx": Sample(
        lambda: serialize_document(build_presentation()),
        "- Sales doubled",
        {"slides": (3, 3), "headings": ["Results"]},
    ),
    "xlsx": Sample(
        lambda: serialize_document(build_workbook()),
        "Unit: Sales | Day: 2026-03-09 | Share: 12.5%",
        {"sheet": "Sheet", "rows": (2, 2)},
    ),
    "csv": _create_text_sample("Item,Count\nSeal,4\n", "Item: Seal | Count: 4", rows=(2, 2)),
    "tsv": _create_text_sample("Item\tCount\nSeal\t4\n", "Item: Seal | Count: 4", rows=(2, 2)),
    "html": _create_text_sample(
        "<h1>Care</h1><p>Flush it.</p>", "Flush it.", paragraphs=(2, 2), headings=["Care"]
    ),
    "md": _create_text_sample(
        "# Care\n\nFlush it.\n", "Flush it.", paragraphs=(2, 2), lines=(3, 3), headings=["Care"]
    ),
    "txt": _create_text_sample("Care\n\nFlush it.\n", "Flush it.", paragraphs=(2, 2), lines=(3, 3)),
    "json": _create_text_sample('[\n{"item": "Seal", "count": 4}\n]', "item: Seal | count: 4", lines=(2, 2)),
    "jsonl": _create_text_sample('{"item": "Bolt"}\n{"item": "Seal"}\n', "item: Seal", lines=(2, 2)),
    "xml": _create_text_sample("<shop>\n<item>Seal</item>\n</shop>", "item: Seal", lines=(2, 2)),
    "yaml": _create_text_sample("shop:\n  item: Seal\n", "shop.item: Seal", lines=(2, 2)),
    "toml": _create_text_sample('[shop]\nitem = "Seal"\n', "shop.item: Seal", lines=(2, 2)),
    "code": _create_text_sample("import os\n\nrun()\n", "```\nrun()\n```", lines=(3, 3)),
    "ipynb": _create_text_sample(
        '{"cells": [{"cell_type": "markdown", "source": "Flush it."}]}', "Flush it.", paragraphs=(1, 1)
    ),
    "vtt": _create_text_sample(
        "WEBVTT\n\n01:05.000 --> 01:07.000\nFlush it.\n", "(00:01:05) Flush it.", paragraphs=(1, 1)
    ),
    "srt": _create_text_sample(
        "1\n00:01:05,000 --> 00:01:07,000\nFlush it.\n", "(00:01:05) Flush it.", paragraphs=(1, 1)
    ),
    "eml": _create_text_sample(
        "Subject: Care\n\nFlush it.\n", "Flush it.", paragraphs=(2, 2), headings=["Care"]
    ),
    "mbox": _create_text_sample(
        "From - Mon Mar  2 09:00:00 2026\nSubject: Care\n\nFlush it.\n",
        "Flush it.",
        paragraphs=(2, 2),
        headings=["Care"],
    ),
    "msg": Sample(
        lambda: build_compound_file(build_outlook_storage("Care", "Flush it.")),
        "Flush it.",
        {"paragraphs": (2, 2), "headings": ["Care"]},
    ),
    "mhtml": _create_text_sample(
        "Content-Type: text/html\n\n<p>Flush it.</p>", "Flush it.", paragraphs=(1, 1)
    ),
    "epub": Sample(lambda: build_epub(["<p>Flush it.</p>"]), "Flush it.", {"paragraphs": (1, 1)}),
    "png": _create_image_sample("PNG"),
    "jpg": _create_image_sample("JPEG"),
    "tiff": _create_image_sample("TIFF"),
    "webp": _create_image_sample("WEBP"),
    "bmp": _create_image_sample("BMP"),
}
SAMPLES |= {target: _create_converted_sample(source, target) for target, source in CONVERSION_SOURCES.items()}
