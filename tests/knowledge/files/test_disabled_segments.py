"""Property tests of how disabled text carries over to a new revision."""

from hypothesis import given
from hypothesis import strategies as st

from citewell_knowledge.chunking import ChunkingOptions
from citewell_knowledge.index.segments import build_document_segments, build_text_document
from citewell_knowledge.ingestion.disabled_segments import find_inherited_digests
from tests.support.knowledge_base import generate_paragraphs

CHUNKING_OPTIONS = st.builds(
    ChunkingOptions, child_size=st.integers(50, 300), children_per_parent=st.integers(1, 3)
)


@given(st.integers(0, 100), CHUNKING_OPTIONS, CHUNKING_OPTIONS, st.data())
def test_no_word_of_disabled_segment_is_enabled_after_rechunking(seed, old_options, new_options, data):
    document = build_text_document(generate_paragraphs(seed, 8))
    old_segments, new_segments = (
        build_document_segments(document, options) for options in (old_options, new_options)
    )
    disabled_segment = data.draw(st.sampled_from(old_segments))
    disabled_digests = {disabled_segment.digest}
    disabled_digests |= find_inherited_digests(old_segments, new_segments, disabled_digests, is_edit=False)
    enabled_text = " ".join(
        segment.text for segment in new_segments if segment.digest not in disabled_digests
    )
    assert set(disabled_segment.text.split()).isdisjoint(enabled_text.split())


@given(st.integers(0, 100), CHUNKING_OPTIONS)
def test_upload_of_unrelated_text_inherits_nothing(seed, options):
    old_segments, new_segments = (
        build_document_segments(build_text_document(generate_paragraphs(number, 4)), options)
        for number in (seed, seed + 1)
    )
    disabled_digests = {segment.digest for segment in old_segments}
    assert find_inherited_digests(old_segments, new_segments, disabled_digests, is_edit=False) == set()
