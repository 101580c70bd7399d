"""Tests of splitting documents into parent and child chunks."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.chunking import ChunkingOptions, chunk_document
from citewell_knowledge.index.segments import (
    build_document_segments,
    build_embedding_inputs,
    build_text_document,
    build_text_segments,
)
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Block, Document, Metadata
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.tables import add_table
from tests.support.documents import generate_paragraph, generate_sentence


def build_document(paragraphs, kind="paragraph"):
    builder = DocumentBuilder(number_paragraphs=True)
    for text in paragraphs:
        builder.add_block(text, {}, kind)
    return builder.build_document("text")


def list_child_texts(document, options=None):
    return [
        chunk.text[start:end] for chunk in chunk_document(document, options) for start, end in chunk.children
    ]


LINK = f"[the form. Or not](https://example.org/{'x' * 400})"
FRAGMENTS = ["word", " ", "  ", ". ", "。", "中文", "\n", "3.14", "é", " | ", "?", "x" * 40, "😀"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=60).map("".join).filter(str.strip)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(TEXTS, st.sampled_from(["paragraph", "heading", "row", "item", "code"])), min_size=1),
    st.integers(1, 60),
    st.integers(0, 40),
    st.integers(1, 4),
)
def test_children_cover_text_once_within_size_limits(blocks, size, extra_size, children_per_parent):
    document = Document(
        blocks=[Block(text=text, kind=kind, locator=Locator()) for text, kind in blocks], provider="text"
    )
    options = ChunkingOptions(size, size + extra_size, children_per_parent)
    for chunk in chunk_document(document, options):
        assert chunk.text == document.text[slice(*chunk.span)]
        assert 1 <= len(chunk.children) <= children_per_parent
    child_texts = list_child_texts(document, options)
    assert all(child == child.strip() and 0 < len(child) <= size + extra_size for child in child_texts)
    assert "".join("".join(child_texts).split()) == "".join(document.text.split())
    assert document.replace_text(document.text).text.split() == document.text.split()


def test_single_line_yields_one_chunk_without_context():
    [chunk] = chunk_document(build_document(["The gate code is 4471."]))
    assert (chunk.text, chunk.context, chunk.children) == ("The gate code is 4471.", "", [(0, 22)])


def test_short_paragraphs_merge_into_one_chunk_with_their_range():
    [chunk] = chunk_document(build_document(f"Short paragraph number {n:02} here." for n in range(20)))
    assert (len(chunk.children), chunk.locator.paragraphs) == (3, (1, 20))


def test_children_end_at_sentence_boundaries():
    rng = random.Random(1)
    text = " ".join("Dr. Li saw e.g. Fig. 3 " + generate_sentence(rng, 6).lower() for _ in range(60))
    assert all(
        child.startswith("Dr. Li") and child.endswith(".")
        for child in list_child_texts(build_document([text]))
    )


@pytest.mark.parametrize("filler", ["word ", "字", "-"])
@pytest.mark.parametrize("token", ["3.14159", "https://example.com/a.b?c=1,2"])
def test_numbers_and_urls_are_not_split(filler, token):
    for prefix_length in range(170, 310, 3):
        text = (filler * prefix_length)[:prefix_length] + token + " " * (filler == "-") + (filler * 400)[:400]
        assert any(token in child for child in list_child_texts(build_document([text]))), prefix_length


def test_text_without_separators_is_split_without_loss():
    assert "".join(list_child_texts(build_document(["x" * 20_000]))) == "x" * 20_000


def test_sections_yield_separate_chunks_with_heading_path():
    builder = DocumentBuilder()
    builder.add_heading("Leave", 1, {})
    for heading in ("Annual", "Sick"):
        builder.add_heading(heading, 2, {})
        builder.add_block("Ask first. " * 40, {})
    first, second = chunk_document(builder.build_document("text", Metadata(title="Handbook")))
    assert first.text.startswith("Leave\n\nAnnual\n\nAsk first.")
    assert (second.context, second.locator.headings) == ("Handbook > Leave > Sick", ["Leave", "Sick"])


def test_unlabeled_rows_get_table_header_as_context():
    builder = DocumentBuilder()
    add_table(
        builder,
        [Row(cells, {}) for cells in [["Term", "Meaning"], *([f"t{n}", "m" * 50] for n in range(40))]],
    )
    assert chunk_document(builder.build_document("text"))[-1].context == "Term | Meaning"


def test_chunks_of_long_block_have_their_own_line_ranges():
    builder = DocumentBuilder()
    builder.add_block("\n".join(f"entry {n} of the log" for n in range(1, 301)), {"lines": (1, 300)})
    for chunk in chunk_document(builder.build_document("text")):
        numbers = [int(line.split()[1]) for line in chunk.text.split("\n")]
        assert chunk.locator.lines == (numbers[0], numbers[-1])


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["paragraphs", "rows", "one block"])
def test_edit_changes_only_nearby_children(shape):
    rng = random.Random(7)
    units = (
        [generate_sentence(rng, 4) for _ in range(3000)]
        if shape == "rows"
        else [generate_paragraph(rng) for _ in range(400)]
    )

    def collect_child_texts(parts):
        return set(list_child_texts(build_document([" ".join(parts)] if shape == "one block" else parts)))

    original_children = collect_child_texts(units)
    for index in rng.sample(range(len(units)), 8):
        edited_children = collect_child_texts(
            [*units[:index], units[index] + " " + generate_sentence(rng), *units[index + 1 :]]
        )
        # A 500-page file has about 6,000 children.
        assert 0 < len(edited_children - original_children) <= 20


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TEXTS)
def test_short_text_yields_same_segments_as_its_document(text):
    assert build_text_segments(text) == build_document_segments(build_text_document(text))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, LINK]), min_size=1, max_size=60), st.integers(1, 60))
def test_links_are_never_split(fragments, size):
    document = build_document(["start " + "".join(fragments).replace(LINK, f"({LINK}")])
    child_texts = list_child_texts(document, ChunkingOptions(size, size + 10))
    assert sum(child.count(LINK) for child in child_texts) == fragments.count(LINK)
    assert "".join("".join(child_texts).split()) == "".join(document.text.split())


def test_link_url_is_neither_indexed_nor_embedded():
    [segment] = build_document_segments(build_document([f"Use {LINK} today."]))
    [(_, embedding_input)] = build_embedding_inputs("", segment.text, segment.context, segment.children)
    [plain_segment] = build_document_segments(build_document([embedding_input]))
    assert (embedding_input, segment.terms) == ("Use the form. Or not today.", plain_segment.terms)
    assert LINK in segment.text


@pytest.mark.parametrize("paragraph_count", range(12))
def test_list_shares_parent_with_its_lead_in(paragraph_count):
    builder = DocumentBuilder()
    for _ in range(paragraph_count):
        builder.add_block("An earlier paragraph about another subject, of medium length.", {})
    builder.add_block("Employees may not:", {})
    for number in range(4):
        builder.add_block(f"- Rule {number} " + "word " * 28, {}, "item")
    last_chunk = chunk_document(builder.build_document("text"))[-1]
    assert "Employees may not:" in last_chunk.text and last_chunk.text.count("- Rule") == 4


def test_later_chunks_of_long_list_keep_lead_in_and_indentation():
    builder = DocumentBuilder()
    builder.add_block("Employees may not:", {})
    for number in range(60):
        builder.add_block(f"  - Break rule number {number} of the handbook", {}, "item")
    _, *later_chunks = chunk_document(builder.build_document("text"))
    assert {(chunk.context, chunk.text[:4]) for chunk in later_chunks} == {("Employees may not:", "  - ")}
