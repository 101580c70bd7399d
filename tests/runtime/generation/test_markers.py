import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_runtime.generation.markers import MarkerFilter, escape_markers, renumber_markers


def filter_chunks(chunks):
    marker_filter = MarkerFilter({1, 2})
    text = "".join(map(marker_filter.filter_text, chunks)) + marker_filter.flush_buffer()
    return text, marker_filter.cited_numbers


@pytest.mark.parametrize(
    ("text", "expected_text", "expected_numbers"),
    [
        ("Yes [2] and no [9].", "Yes [2] and no.", [2]),
        ("Both [1, 9, 2].", "Both [1][2].", [1, 2]),
        ("All [1-5]", "All [1][2]", [1, 2]),
        ("二十天【2】【9】。", "二十天[2]。", [2]),
        ("See [^1] [Source 7] 【2†handbook】", "See [1] [2]", [1, 2]),
        ("Nested [[9]9] ones", "Nested ones", []),
        ("In [2024] a [link](x) stays", "In [2024] a [link](x) stays", []),
        ("Use `items[9]` [1]", "Use `items[9]` [1]", [1]),
        ("```\nrow = [9]\n```\nDone [9]", "```\nrow = [9]\n```\nDone", []),
        ("```ls```\nDone [1] [9]", "```ls```\nDone [1]", [1]),
        ("1. ```sh\n   a[9]\n   ```\nDone [1] [9]", "1. ```sh\n   a[9]\n   ```\nDone [1]", [1]),
        ("So [citation:9] [doc2] [Sources 1 and 9] [9, p. 2]", "So [2] [1]", [2, 1]),
        ("A stray ` mark [9]", "A stray ` mark", []),
        ("Cut off [1] here [9", "Cut off [1] here", [1]),
    ],
)
def test_marker_filter_keeps_only_valid_numbers(text, expected_text, expected_numbers):
    assert filter_chunks([text]) == (expected_text, expected_numbers)


@pytest.mark.slow
@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(["[", "]", "【", "】", "1", "2", "9", ",", "-", " ", "a", "[9]", "[2]"])))
def test_marker_filter_output_is_independent_of_chunk_boundaries(chunks):
    text, cited_numbers = filter_chunks(chunks)
    assert (text, cited_numbers) == filter_chunks(["".join(chunks)])
    assert (
        {int(number) for number in re.findall(r"[\[【] *(\d{1,3}) *[\]】]", text)}
        == set(cited_numbers)
        <= {1, 2}
    )


def test_renumber_markers_maps_known_numbers_and_removes_others():
    assert renumber_markers("A [1]. B [2].", {2: 5}) == "A. B [5]."


def test_escape_markers_parenthesizes_footnotes_but_not_subscripts():
    assert escape_markers("It opened in 1901.[3] Use argv[1].") == "It opened in 1901.(3) Use argv[1]."
