"""Measures the CPU time and peak memory of parsing and chunking each format, at two sizes.

python -m benchmarks.reading [--pages 50] [--only pdf,csv] [FILE ...]
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx

from citewell_contracts.file_import.archives import expand_archive, is_archive_name
from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from tests.support.documents import (
    build_archive,
    build_epub,
    build_pdf,
    generate_paragraph,
    generate_sentence,
    serialize_document,
)
from tests.support.outlook import build_compound_file, build_outlook_storage

HEADER = ["Item", "Count", "Price", "Place", "Note"]


def generate_pages(page_count: int) -> list[list[str]]:
    """Generate pages of seven paragraphs, or about 2,700 characters, each."""
    rng = random.Random(1)
    return [[generate_paragraph(rng) for _ in range(7)] for _ in range(page_count)]


def generate_rows(page_count: int) -> list[list[object]]:
    """Generate 100 table rows per page."""
    rng = random.Random(1)
    return [
        [f"KX-{n}", n, n / 4, f"Shelf {n % 40}", generate_sentence(rng, 4)] for n in range(100 * page_count)
    ]


def generate_pdf(page_count: int) -> bytes:
    return build_pdf(
        *(
            [line for text in page for line in (*textwrap.wrap(text, 100), "")]
            for page in generate_pages(page_count)
        )
    )


def generate_docx(page_count: int) -> bytes:
    document = docx.Document()
    for number, page in enumerate(generate_pages(page_count)):
        document.add_heading(f"Section {number}")
        for text in page:
            document.add_paragraph(text)
    return serialize_document(document)


def generate_pptx(page_count: int) -> bytes:
    presentation = pptx.Presentation()
    for page in generate_pages(page_count):
        presentation.slides.add_slide(presentation.slide_layouts[1]).placeholders[1].text = "\n".join(page)
    return serialize_document(presentation)


def generate_xlsx(page_count: int) -> bytes:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in (HEADER, *generate_rows(page_count)):
        sheet.append(row)
    return serialize_document(workbook)


def generate_markup(page_count: int, heading_template: str, paragraph_template: str) -> bytes:
    sections = (
        heading_template.format(n) + "".join(map(paragraph_template.format, page))
        for n, page in enumerate(generate_pages(page_count))
    )
    return "".join(sections).encode()


def generate_records(page_count: int, field_template: str, record_template: str) -> bytes:
    records = ("".join(map(field_template.format, HEADER, row)) for row in generate_rows(page_count))
    return "".join(map(record_template.format, records)).encode()


def generate_attachments(page_count: int) -> dict[str, bytes]:
    return {
        f"{number}.txt": "\n\n".join(page).encode() for number, page in enumerate(generate_pages(page_count))
    }


def generate_mime(body: bytes, subtype: str, attachments: dict[str, bytes] | None = None) -> bytes:
    message = EmailMessage()
    message["Subject"], message["From"] = "Report", "sender@example.org"
    message.set_content(body.decode(), subtype=subtype)
    for name, content in (attachments or {}).items():
        message.add_attachment(content, "text", "plain", filename=name)
    return message.as_bytes()


def generate_subtitles(page_count: int, decimal_separator: str) -> bytes:
    """Generate 40 cues per page."""
    rng = random.Random(1)
    times = [
        f"{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}{decimal_separator}000"
        for n in range(40 * page_count + 1)
    ]
    cues = (f"{n}\n{times[n - 1]} --> {times[n]}\n{generate_sentence(rng)}\n\n" for n in range(1, len(times)))
    return "".join(cues).encode()


def generate_notebook(page_count: int) -> bytes:
    cells = [
        {"cell_type": "code" if number % 2 else "markdown", "source": text}
        for page in generate_pages(page_count)
        for number, text in enumerate(page)
    ]
    return json.dumps({"cells": cells}).encode()


GENERATORS: dict[str, Callable[[int], bytes]] = {
    "pdf": generate_pdf,
    "docx": generate_docx,
    "pptx": generate_pptx,
    "xlsx": generate_xlsx,
    "csv": lambda page_count: "\n".join(
        ",".join(map(str, row)) for row in (HEADER, *generate_rows(page_count))
    ).encode(),
    "json": lambda page_count: json.dumps(
        [dict(zip(HEADER, row, strict=True)) for row in generate_rows(page_count)]
    ).encode(),
    "html": lambda page_count: generate_markup(page_count, "<h2>Section {}</h2>", "<p>{}</p>"),
    "md": lambda page_count: generate_markup(page_count, "## Section {}\n\n", "{}\n\n"),
    "txt": lambda page_count: generate_markup(page_count, "", "{}\n\n"),
    "eml": lambda page_count: generate_mime(
        GENERATORS["html"](page_count), "html", generate_attachments(page_count)
    ),
    "msg": lambda page_count: build_compound_file(
        build_outlook_storage(
            "Report", GENERATORS["txt"](page_count).decode(), generate_attachments(page_count)
        )
    ),
    "mbox": lambda page_count: b"".join(
        b"From - Mon Mar  2 09:00:00 2026\n" + generate_mime(body, "plain")
        for body in generate_attachments(page_count).values()
    ),
    "mhtml": lambda page_count: generate_mime(GENERATORS["html"](page_count), "html"),
    "epub": lambda page_count: build_epub(["<p>" + "<p>".join(page) for page in generate_pages(page_count)]),
    "xml": lambda page_count: (
        b"<rows>%b</rows>" % generate_records(page_count, "<{0}>{1}</{0}>", "<row>{}</row>\n")
    ),
    "yaml": lambda page_count: generate_records(page_count, '  {}: "{}"\n', "-\n{}"),
    "toml": lambda page_count: generate_records(page_count, '{} = "{}"\n', "[[rows]]\n{}"),
    "vtt": lambda page_count: b"WEBVTT\n\n" + generate_subtitles(page_count, "."),
    "srt": lambda page_count: generate_subtitles(page_count, ","),
    "ipynb": generate_notebook,
    "zip": lambda page_count: build_archive(generate_attachments(page_count)),
    "py": lambda page_count: generate_records(page_count, '    {} = "{}"\n', "class Row:\n{}\n"),
}


def parse_documents(path: Path) -> list[Document]:
    with tempfile.TemporaryDirectory() as directory:
        is_archive = is_archive_name(path.name)
        paths = expand_archive(path, path.name, Path(directory)).files if is_archive else {path.name: path}
        return [parse_file(file_path, name, ParseOptions()) for name, file_path in paths.items()]


def measure_file(path: Path, warmup_path: Path | None) -> str:
    if warmup_path:
        parse_documents(warmup_path)
    start_time = time.process_time()
    try:
        documents = parse_documents(path)
    except ParseError as error:
        return f"{error.code} after {time.process_time() - start_time:.2f} s"
    parse_seconds = time.process_time() - start_time
    for document in documents:
        chunk_document(document)
    chunk_seconds = time.process_time() - start_time - parse_seconds
    rss_units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / rss_units_per_mb
    line = f"parse {parse_seconds:6.2f} s  chunk {chunk_seconds:5.2f} s  peak {peak_mb:5.0f} MB"
    if len(documents) == 1 and (page_count := documents[0].metadata.page_count):
        changed_fraction = measure_worst_edit(documents[0])
        line += f"  {page_count / parse_seconds:.1f} pages/s, worst edit {changed_fraction:.2%} of children"
    return line


def measure_worst_edit(document: Document) -> float:
    """Return the largest fraction of children that change when a sentence is added to one of 20 paragraphs."""

    def collect_children(version: Document) -> set[tuple[str, str]]:
        return {
            (chunk.context, chunk.text[start:end])
            for chunk in chunk_document(version)
            for start, end in chunk.children
        }

    rng, original_children, text = random.Random(2), collect_children(document), document.text
    offsets = [
        offset
        for offset, block in zip(document.compute_block_offsets(), document.blocks, strict=True)
        if block.kind != "heading"
    ]
    edits = (
        f"{text[:offset]}{generate_sentence(rng)} {text[offset:]}" for offset in rng.choices(offsets, k=20)
    )
    return max(
        len(collect_children(document.replace_text(edit)) - original_children) for edit in edits
    ) / len(original_children)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="measure these instead of generated files")
    parser.add_argument(
        "--pages", type=int, default=50, help="the smaller page count; the larger is ten times that"
    )
    parser.add_argument("--only", default=",".join(GENERATORS), help="formats, separated by commas")
    arguments = parser.parse_args()
    # Use a new process for each file, because peak memory is measured per process.
    process_pool = multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1)
    with process_pool, tempfile.TemporaryDirectory() as temp_directory:
        warmup_paths: dict[str, Path] = {
            f".{extension}": Path(temp_directory, f"small.{extension}")
            for extension in arguments.only.split(",")
        }
        for suffix, path in warmup_paths.items():
            path.write_bytes(GENERATORS[suffix[1:]](1))
        for path in arguments.files:
            print(
                f"{path.name:56.56}",
                process_pool.apply(measure_file, (path, warmup_paths.get(path.suffix))),
                flush=True,
            )
        for extension in [] if arguments.files else arguments.only.split(","):
            for page_count in (arguments.pages, 10 * arguments.pages):
                path = Path(temp_directory, f"file.{extension}")
                path.write_bytes(GENERATORS[extension](page_count))
                print(
                    f"{extension:5}{page_count:6} pages ",
                    process_pool.apply(measure_file, (path, warmup_paths[path.suffix])),
                    flush=True,
                )


if __name__ == "__main__":
    main()
