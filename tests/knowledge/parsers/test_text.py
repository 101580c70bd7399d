"""Tests of the Markdown, plain text and JSON parsers, and of editing a parsed document."""

import json

import pytest

from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError

MANUAL = """---
title: "Pump manual"
---

# Care

Clean the **filter** as the [guide](https://example.com) says.<br>
Set <name> to 2*3*4.

## Parts

- Seal
  1. Inner

| Part | Price |
|---|---|
| Seal | 0.40 |

```sh
pump --flush
```
<!-- not for readers -->
"""


def test_parse_markdown_returns_rendered_text_with_line_numbers(parse_content):
    document = parse_content("pump.md", MANUAL)
    assert document.metadata.title == "Pump manual"
    assert [(block.text, block.locator.lines) for block in document.blocks] == [
        ("Care", (5, 5)),
        ("Clean the filter as the [guide](https://example.com) says.\nSet <name> to 2*3*4.", (7, 8)),
        ("Parts", (10, 10)),
        ("- Seal", (12, 12)),
        ("  1. Inner", (13, 13)),
        ("Part | Price", (15, 15)),
        ("Part: Seal | Price: 0.40", (17, 17)),
        ("```sh\npump --flush\n```", (19, 21)),
    ]
    assert document.blocks[-1].locator.headings == ["Care", "Parts"]


@pytest.mark.parametrize("line_ending", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_parse_markdown_is_independent_of_line_ending_and_encoding(parse_content, line_ending, encoding):
    text = MANUAL + "\nThe café’s pump costs £40.\n"
    assert (
        parse_content("a.md", text.replace("\n", line_ending).encode(encoding)).blocks
        == parse_content("a.md", text).blocks
    )


def test_parse_plain_text_keeps_special_tokens_and_removes_control_characters(parse_content):
    assert (
        parse_content("note.txt", "Stop at <|endoftext|> \x1b[32mhe\x00re\x1b[0m.").text
        == "Stop at <|endoftext|> here."
    )


def test_explicit_encoding_is_used_and_validated(parse_content, capture_error):
    assert parse_content("a.txt", "東京".encode("euc_jp"), encoding="euc_jp").text == "東京"
    assert capture_error("a.txt", "東京".encode("gbk"), encoding="utf-8").code == "WRONG_ENCODING"
    assert capture_error("a.txt", "text", encoding="no-such").code == "UNKNOWN_ENCODING"


@pytest.mark.parametrize("invalid_byte", [b"\xff", b"\x92", b"\xe4"])
@pytest.mark.parametrize("text", ["年假", "员工每年有二十天年假，须提前申请。" * 20, "Größe und Gewicht"])
def test_utf8_with_invalid_byte_is_rejected(capture_error, text, invalid_byte):
    error = capture_error("a.txt", f"{text}\n\nIt".encode() + invalid_byte + b"s here.\n")
    assert (error.code, "utf-8 in line 3" in error.detail) == ("WRONG_ENCODING", True)


def test_parse_json_preserves_numbers_and_records_lines(parse_content):
    text = (
        '{\n"shop": {"name": "Kiosk"},\n"items": [\n{"id": 1234567890123456789012,\n"price": 1.50},\n{}\n]}'
    )
    assert [(block.text, block.locator.lines) for block in parse_content("a.json", text).blocks] == [
        ("shop.name: Kiosk", (2, 2)),
        ("items.id: 1234567890123456789012 | items.price: 1.50", (4, 5)),
    ]


def test_parse_json_is_independent_of_indentation(parse_content):
    value = [
        {"name": "张伟", "tags": ["a", "b"], "ok": False},
        {"rows": [{"n": n} for n in range(150)]},
        [],
        0,
    ]
    assert (
        parse_content("a.json", json.dumps(value)).text
        == parse_content("a.json", json.dumps(value, indent=2)).text
    )
    assert (
        parse_content("a.json", json.dumps(value)).blocks[0].text
        == "name: 张伟 | tags: a | tags: b | ok: false"
    )


def test_invalid_json_error_reports_line_number(capture_error):
    error = capture_error("a.jsonl", '{"a": 1}\n\n{"a": }\n')
    assert (error.code, "line 3" in error.detail) == ("INVALID_JSON", True)


def test_artifact_round_trip_preserves_markdown_document(parse_content):
    document = parse_content("pump.md", MANUAL)
    assert Document.from_bytes(document.to_bytes()) == document


def test_replace_text_keeps_locators_of_unchanged_blocks(parse_content):
    document = parse_content("pump.md", MANUAL)
    assert document.replace_text(document.text).blocks == document.blocks
    text = document.text.replace("0.40", "0.55").replace("Parts\n\n", "Parts\n\nOrder early.\n\n")
    edited = document.replace_text(text.replace("- Seal\n", "").replace("\n", "\r\n"))
    locators = {block.text: block.locator for block in edited.blocks}
    assert locators["Part: Seal | Price: 0.55"].lines == (17, 17)
    assert locators["Order early."].headings == ["Care", "Parts"]
    assert all(locators[block.text] == block.locator for block in document.blocks if block.text in locators)
    with pytest.raises(ParseError, match="NO_TEXT"):
        document.replace_text(" \n")


def test_replace_text_aligns_duplicate_paragraphs(parse_content):
    document = parse_content("a.txt", "Same.\n\nOld.\n\nSame.\n\nSame.")
    edited = document.replace_text("Same.\n\nNew.\n\nMore.\n\nSame.\n\nSame.")
    assert [block.locator.lines[0] for block in edited.blocks] == [1, 3, 3, 5, 7]


@pytest.mark.parametrize(
    ("text", "encoding"), [("Tea,£25", "cp1252"), ("Müller,¥25", "cp1252"), ("Cena 25 zł w Łodzi", "cp1250")]
)
def test_currency_sign_in_a_short_text_is_not_read_as_a_letter(parse_content, text, encoding):
    assert parse_content("a.txt", text.encode(encoding)).text == text
