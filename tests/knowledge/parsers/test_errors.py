"""Tests of the error codes for unsupported, damaged and oversized files."""

import io
import random
import struct
import zipfile

import docx
import pypdfium2
import pytest
from openpyxl import Workbook
from PIL import Image

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.detection import check_file
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.registry import FORMATS
from citewell_knowledge.parsers.sheets.xls import parse_xls
from tests.support.documents import build_archive, build_pdf, serialize_document

RANDOM_BYTES = random.Random(1).randbytes(4000)
EMPTY_DOCX = serialize_document(docx.Document())


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.exe", b"MZ", "UNSUPPORTED_TYPE"),
        ("program", RANDOM_BYTES, "UNSUPPORTED_TYPE"),
        ("a.pdf", build_archive({"mimetype": "application/pdf"}), "TYPE_MISMATCH"),
        ("a.docx", build_archive({"mimetype": FORMATS["docx"].media_type}), "TYPE_MISMATCH"),
        ("a.txt", b"", "EMPTY_FILE"),
        ("a.txt", b" \n\n", "NO_TEXT"),
        ("a.html", b"<script>start()</script>", "NO_TEXT"),
        ("a.docx", EMPTY_DOCX, "NO_TEXT"),
        ("a.pdf", build_pdf([]), "NO_TEXT"),
        ("a.txt", RANDOM_BYTES, "TYPE_MISMATCH"),
        ("a.pdf", b"Just some words", "TYPE_MISMATCH"),
        ("a.xlsx", EMPTY_DOCX, "TYPE_MISMATCH"),
        ("a.csv", build_pdf(["Words."]), "TYPE_MISMATCH"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + RANDOM_BYTES, "FILE_ENCRYPTED"),
        ("a.pdf", b"%PDF-1.7\n" + RANDOM_BYTES, "FILE_DAMAGED"),
        ("a.docx", EMPTY_DOCX[:2000], "FILE_DAMAGED"),
        ("a.docx", build_archive({"word/document.xml": "<broken"}), "FILE_DAMAGED"),
        ("a.xlsx", build_archive({"xl/workbook.xml": "<broken"}), "FILE_DAMAGED"),
        ("a.png", b"\x89PNG" + RANDOM_BYTES, "FILE_DAMAGED"),
        ("a.txt", "a\n" * 2_000_001, "TOO_MUCH_TEXT"),
        pytest.param("a.csv", ("1," * 999 + "1\n") * 5001, "TOO_MANY_CELLS", marks=pytest.mark.slow),
        ("a.json", "[" * 100_000, "NESTED_TOO_DEEPLY"),
        ("a.json", "[" * 300 + "1" + "]" * 300, "NESTED_TOO_DEEPLY"),
        ("a.yaml", "[" * 300 + "]" * 300, "NESTED_TOO_DEEPLY"),
        ("a.toml", "a = " + "[" * 100_000, "NESTED_TOO_DEEPLY"),
        ("a.xml", "<a>" * 5000, "NESTED_TOO_DEEPLY"),
        ("a.md", ">" * 5000 + " deep", "NESTED_TOO_DEEPLY"),
        ("a.html", "<div>" * 300 + "deep", "NESTED_TOO_DEEPLY"),
        ("a.html", "<div>" * 5000 + "deep", "NESTED_TOO_DEEPLY"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_parse_file_reports_error_code_without_path(capture_error, tmp_path, name, content, code):
    error = capture_error(name, content)
    assert error.code == code
    assert str(tmp_path) not in error.detail


def test_check_file_accepts_text_that_resembles_binary_formats(write_file):
    for content in (
        "BMW sales",
        "PDF files start with %PDF-1.7",
        "\x1b[31mred\x1b[0m",
        "text".encode("utf-16-le"),
    ):
        assert check_file("HR/Notes.TXT", write_file(content)) == "text/plain"


def test_check_file_rejects_oversized_file(write_file):
    path = write_file("text")
    with path.open("ab") as file:
        file.truncate(limits.FILE_MEGABYTES.maximum * limits.MB + 1)
    with pytest.raises(ParseError, match="FILE_TOO_LARGE"):
        check_file("a.txt", path)


def test_check_file_rejects_oversized_archive_without_unpacking(write_file):
    content = bytearray(build_archive({"word/document.xml": "small"}))
    size_offset = content.rindex(b"PK\x01\x02") + 24
    content[size_offset : size_offset + 4] = (2 * 1024**3).to_bytes(4, "little")
    with pytest.raises(ParseError, match="UNPACKED_TOO_LARGE"):
        check_file("a.docx", write_file(content))


def test_parse_xls_reports_encrypted_workbook(write_file):
    bof_record = struct.pack("<HHHH12x", 0x0809, 16, 0x0600, 0x0005)
    filepass_record = struct.pack("<HHH", 0x002F, 2, 0)
    with pytest.raises(ParseError, match="FILE_ENCRYPTED"):
        parse_xls(write_file(bof_record + filepass_record), ParseOptions())


def test_parse_pdf_enforces_page_limit(capture_error):
    document = pypdfium2.PdfDocument.new()
    for _ in range(limits.PAGE_LIMIT.maximum + 1):
        document.new_page(10, 10).close()
    assert capture_error("a.pdf", serialize_document(document)).code == "TOO_MANY_PAGES"


@pytest.mark.slow
def test_parse_xlsx_enforces_cell_limit(capture_error):
    with zipfile.ZipFile(io.BytesIO(serialize_document(Workbook()))) as empty_workbook:
        entries = {name: empty_workbook.read(name) for name in empty_workbook.namelist()}
    rows = (b"<row>" + b"<c><v>1</v></c>" * 1000 + b"</row>") * (limits.CELL_LIMIT.maximum // 1000 + 1)
    sheet_entry = "xl/worksheets/sheet1.xml"
    entries[sheet_entry] = entries[sheet_entry].replace(b"<sheetData>", b"<sheetData>" + rows)
    assert capture_error("a.xlsx", build_archive(entries)).code == "TOO_MANY_CELLS"


def test_parse_image_enforces_pixel_limit(capture_error):
    assert (
        capture_error("a.png", serialize_document(Image.new("1", (13_000, 13_000)), "PNG")).code
        == "IMAGE_TOO_LARGE"
    )


def build_docx(texts):
    document = docx.Document()
    for text in texts:
        document.add_paragraph(text)
        document.add_paragraph(" ")
    return serialize_document(document)


@pytest.mark.parametrize(
    ("name", "build_content"),
    [
        ("a.txt", "\n\n".join),
        ("a.md", "\n\n".join),
        ("list.md", lambda texts: "".join(f"- {text}\n" for text in texts)),
        (
            "code.md",
            lambda texts: "".join(f"```\n{text}\n\n- a\n\nb\n```\n<!--\n\nc\n-->\n" for text in texts),
        ),
        ("a.html", lambda texts: "".join(f"<p>{text}</p><p> </p>" for text in texts)),
        ("list.html", lambda texts: "<ul>" + "".join(f"<li><p>{text}</p></li>" for text in texts)),
        ("table.html", lambda texts: "<table>" + "".join(f"<tr><td><p>{text}<td><p>x" for text in texts)),
        ("a.docx", build_docx),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_block_limit_is_exact_despite_early_estimate(
    parse_content, capture_error, monkeypatch, name, build_content
):
    monkeypatch.setattr(limits, "BLOCK_LIMIT", limits.Limit(5, "TOO_MUCH_TEXT", "blocks"))
    texts = [f"Text {number}" for number in range(6)]
    assert len(parse_content(name, build_content(texts[:5])).blocks) == 5
    assert capture_error(name, build_content(texts)).code == "TOO_MUCH_TEXT"
