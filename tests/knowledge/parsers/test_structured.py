"""Tests of the parsers for XML, YAML, TOML, EPUB, subtitles, notebooks and source code."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.options import ParseOptions
from tests.support.documents import build_epub


def list_records(document):
    return [(block.text, block.locator.lines) for block in document.blocks]


def test_parse_yaml_keeps_spelling_comments_and_merged_keys(parse_content):
    text = """base: &base
  country: NO  # Größe
  code: 00731
sites:
  - <<: *base
    code: "a # b"
---
note: |
  Two
  lines
"""
    assert list_records(parse_content("a.yaml", text)) == [
        ("base.country: NO", (2, 2)),
        ("# Größe", (2, 2)),
        ("base.code: 00731", (3, 3)),
        ("sites.code: a # b | sites.country: NO", (5, 6)),
        ("note: Two\nlines", (8, 10)),
    ]


WORDS = st.text("abé名", min_size=1, max_size=4)
VALUES = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3)
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES, st.booleans())
def test_yaml_yields_same_text_as_json(tmp_path_factory, value, is_flow_style):
    data, path = {"a": "b", "value": value}, tmp_path_factory.getbasetemp() / "records"
    path.write_text(json.dumps(data))
    expected = parse_file(path, "a.json", ParseOptions()).text
    path.write_text(
        yaml.safe_dump(data, default_flow_style=is_flow_style, sort_keys=False, allow_unicode=True)
    )
    assert parse_file(path, "a.yaml", ParseOptions(encoding="utf-8")).text == expected


def test_yaml_alias_expansion_is_limited(capture_error):
    lines = ["a0: &a0 [x]", *(f"a{n}: &a{n} [{f'*a{n - 1},' * 10}]" for n in range(1, 12))]
    assert capture_error("a.yaml", "\n".join(lines)).code == "TOO_MANY_CELLS"


def test_parse_toml_keeps_numbers_and_lines(parse_content):
    text = (
        'price = 1.50 # net\n[[parts]]\nname = """a [\nb"""\nsizes = [\n 1,\n 2]\n\n[[parts]]\nname = \'#c\''
    )
    assert list_records(parse_content("a.toml", text)) == [
        ("price: 1.50", (1, 1)),
        ("# net", (1, 1)),
        ("parts.name: a [\nb | parts.sizes: 1 | parts.sizes: 2", (2, 7)),
        ("parts.name: #c", (9, 10)),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_parse_xml_yields_one_record_per_repeated_element(parse_content, encoding):
    text = f"""<?xml version="1.0" encoding="{encoding}"?>
    <shop xmlns="urn:shop"><note>Call <b>first</b>, 10<sup>3</sup>.</note>
    <item id="007"><name>Café</name>
    <price>1.50</price></item>
    <item id="008"/></shop>"""
    assert list_records(parse_content("a.xml", text.encode(encoding))) == [
        ("note: Call first, 10^3.", (2, 2)),
        ("item.id: 007 | item.name: Café | item.price: 1.50", (3, 4)),
        ("item.id: 008", (5, 5)),
    ]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Pay <del>25</del> <ins>32</ins> euros.", "Pay 32 euros."),
        ("<del>25</del><ins>32</ins>", "32"),
        ('Use <a href="https://example.org/f">the form</a>.', "Use [the form](https://example.org/f)."),
        ("Room 1<n>2</n>3 has H<sub>2</sub>O.", "Room 1 2 3 has H2O."),
    ],
)
def test_parse_xml_keeps_the_meaning_of_inline_markup(parse_content, markup, expected):
    assert parse_content("a.xml", f"<page><p>{markup}</p></page>").text == f"p: {expected}"


def test_parse_xml_does_not_load_external_entities(capture_error, write_file):
    path = write_file("private")
    error = capture_error("a.xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "{path.as_uri()}">]><a>&e;</a>')
    assert error.code == "INVALID_XML"


@pytest.mark.parametrize(
    ("extension", "text"),
    [("xml", "<a>\n<private></a>"), ("yaml", "a: 1\nprivate: b: c"), ("toml", "a = 1\nprivate")],
)
def test_syntax_error_gives_position_but_no_text(capture_error, extension, text):
    error = capture_error(f"a.{extension}", text + "\n")
    assert error.code == f"INVALID_{extension.upper()}"
    assert "line 2" in error.detail and "private" not in error.detail


def test_parse_epub_follows_spine(parse_content):
    document = parse_content(
        "a.epub", build_epub(["<h1>Care</h1>", '<p>See <a href="x.xhtml">seals</a>.</p>'])
    )
    assert (document.text, document.metadata.title) == ("Care\n\nSee seals.", "Pump manual")


def test_parse_epub_rejects_drm(capture_error):
    encryption = '<encryption><CipherReference URI="book/text/part%200.xhtml"/></encryption>'
    assert (
        capture_error("a.epub", build_epub(["x"], {"META-INF/encryption.xml": encryption})).code
        == "FILE_ENCRYPTED"
    )


def test_subtitles_merge_cues_by_speaker_without_rolling_repeats(parse_content):
    text = """WEBVTT

NOTE not spoken

00:01.000 --> 00:02.000
<v Host>We ship <b>on</b></v>

00:02.000 --> 00:03.000
<v Host>We ship on
Monday &amp; Friday.</v>

01:00.000 --> 01:02.000
<v Guest>Agreed.</v>
"""
    assert (
        parse_content("a.vtt", text).text
        == "(00:00:01) Host: We ship on Monday & Friday.\n\n(00:01:00) Guest: Agreed."
    )


def test_malformed_cue_becomes_warning(parse_content):
    document = parse_content(
        "a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello.\n\n2\n00:00:0x,000 --> 00:00:04,000\nLost.\n"
    )
    assert (document.text, [warning.locator.lines[0] for warning in document.warnings]) == (
        "(00:00:01) Hello.",
        [5],
    )


def test_parse_notebook_yields_cells_and_outputs(parse_content):
    outputs = [
        {"output_type": "stream", "text": ["10%\r\x1b[32m100%\x1b[0m\n"]},
        {"data": {"text/plain": "x", "text/html": ["<table><tr><th>A<th>B", "<tr><td>1<td>2</table>"]}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Churn\n", "By month."]},
        {"cell_type": "code", "source": ["if x:\n", "    fit()"], "outputs": outputs},
    ]
    notebook = {"cells": cells, "metadata": {"kernelspec": {"language": "python"}}}
    assert parse_content("a.ipynb", json.dumps(notebook)).text == (
        "Churn\n\nBy month.\n\n```python\nif x:\n    fit()\n```\n\n```\n100%\n```\n\nA | B\nA: 1 | B: 2"
    )


def test_source_code_is_split_between_definitions(parse_content):
    assert list_records(parse_content("a.py", "\ndef a():\n    x()\n\n    y()\n\n\ndef b(): ...\n")) == [
        ("```\ndef a():\n    x()\n\n    y()\n```", (2, 5)),
        ("```\ndef b(): ...\n```", (8, 8)),
    ]


def test_source_code_chunks_have_their_own_line_ranges(parse_content):
    document = parse_content("a.sql", "\n".join(f"SELECT {number} ;" for number in range(1, 301)))
    for chunk in chunk_document(document):
        numbers = [int(word) for word in chunk.text.split() if word.isdigit()]
        assert chunk.locator.lines == (numbers[0], numbers[-1])


@pytest.mark.parametrize("file_name", ["LICENSE", "v1.2/Minutes 2026.03", "Notes by Dr. Li"])
def test_text_without_extension_is_parsed_as_plain_text(parse_content, file_name):
    assert parse_content(file_name, "Be early.").text == "Be early."
