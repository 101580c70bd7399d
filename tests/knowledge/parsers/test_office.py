"""Tests of the parsers for Word files, presentations and HTML."""

import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.knowledge.parsers.samples import (
    CONVERSION_SOURCES,
    SAMPLES,
    build_presentation,
    build_word_document,
)
from tests.support.documents import serialize_document


def test_parse_docx_records_headings_paragraphs_and_rows(parse_content):
    *_, paragraph, _, row = parse_content("a.docx", serialize_document(build_word_document())).blocks
    assert (paragraph.text, paragraph.locator.paragraphs) == ("Staff get twenty days.", (3, 3))
    assert paragraph.locator.headings == ["Leave", "Annual"]
    assert (row.text, row.locator.rows) == ("Grade: A | Days: 25 | Note: senior", (2, 2))


def test_parse_docx_extracts_text_boxes_nested_tables_links_and_insertions(parse_content):
    document = build_word_document()
    document.tables[0].cell(1, 2).add_table(1, 2).cell(0, 1).text = "nestedword"
    link = document.part.relate_to("https://example.com", RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    for xml in (
        f'<w:hyperlink {nsdecls("w", "r")} r:id="{link}"><w:r><w:t>linkword</w:t></w:r></w:hyperlink>',
        f'<w:r {nsdecls("w")} xmlns:v="urn:schemas-microsoft-com:vml"><w:pict><v:shape><v:textbox><w:txbxContent>'
        "<w:p><w:r><w:t>boxword</w:t></w:r></w:p></w:txbxContent></v:textbox></v:shape></w:pict></w:r>",
        f'<w:ins {nsdecls("w")} w:id="1" w:author="a"><w:r><w:t>addedword</w:t></w:r></w:ins>',
        f'<w:del {nsdecls("w")} w:id="2" w:author="a"><w:r><w:delText>goneword</w:delText></w:r></w:del>',
    ):
        document.add_paragraph()._p.append(parse_xml(xml))
    document.add_comment(document.paragraphs[2].runs, "remarkword")
    text = parse_content("a.docx", serialize_document(document)).text
    assert [text.count(word + "word") for word in ("nested", "link", "box", "added")] == [1] * 4
    assert "goneword" not in text and "remarkword" not in text


def test_parse_pptx_keeps_slide_numbers_and_speaker_notes(parse_content):
    blocks = parse_content("a.pptx", serialize_document(build_presentation())).blocks
    assert [(block.text, block.locator.slides[0], block.locator.headings) for block in blocks] == [
        ("Plans", 1, ["Plans"]),
        ("Results", 3, ["Results"]),
        ("- Sales doubled", 3, ["Results"]),
        ("Mention the weather", 3, ["Results"]),
    ]


def test_parse_html_removes_boilerplate(parse_content):
    page = """<html><head><title>Returns</title><script>var hidden = 1</script></head><body>
    <nav><a href="/">Home</a></nav><div class="top-menu"><a href="/shop">Shop</a></div>
    <p>Updated in March.</p><h1>Policy</h1><p>Send it <b>b</b>ack within <a href="/d">30 days</a>.</p>
    <p style="display: none">Draft</p><div class="menu">Soup of the day is <a href="/s">leek</a>.</div>
    <table><tr><th>Item</th><th>Fee</th></tr><tr><td>Sofa</td><td>40 €</td></tr></table>
    <footer>Imprint</footer></body></html>"""
    document = parse_content("a.html", page.encode("cp1252"))
    assert document.metadata.title == "Returns"
    assert [block.text for block in document.blocks] == [
        "Updated in March.",
        "Policy",
        "Send it back within [30 days](/d).",
        "Soup of the day is [leek](/s).",
        "Item | Fee",
        "Item: Sofa | Fee: 40 €",
    ]


def test_html_table_named_xls_is_parsed_as_html(parse_content):
    table = "<table><tr><th>Item</th><th>Code</th></tr><tr><td>Sofa</td><td>007</td></tr></table>"
    assert parse_content("export.xls", table).blocks[1].text == "Item: Sofa | Code: 007"


def test_parse_html_ignores_parser_errors_that_mention_depth(parse_content):
    assert parse_content("a.html", "<p>Dive log.</p></depth>").text == "Dive log."


@pytest.mark.slow
@pytest.mark.parametrize(("target_format", "source_format"), CONVERSION_SOURCES.items())
def test_legacy_and_opendocument_formats_yield_same_blocks_as_ooxml(
    parse_content, target_format, source_format
):
    converted = parse_content(f"a.{target_format}", SAMPLES[target_format].build_content())
    assert (
        converted.blocks == parse_content(f"a.{source_format}", SAMPLES[source_format].build_content()).blocks
    )


def test_legacy_format_is_rejected_without_libreoffice(capture_error, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert capture_error("a.rtf", r"{\rtf1 Hello}").code == "LIBREOFFICE_MISSING"
