"""Property tests of the line diff and of file name normalization."""

from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_contracts.knowledge.file_labels import normalize_file_name
from citewell_knowledge.revisions.comparison import compare_texts

LINE_LISTS = st.lists(st.sampled_from(["", "a", "b", "c", "d", "e", "f"]), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None)
@given(LINE_LISTS, LINE_LISTS)
def test_compare_texts_differences_transform_before_into_after(before, after):
    patched_lines = list(before)
    for difference in reversed(compare_texts("\n".join(before), "\n".join(after)).differences):
        start = difference.before_line - 1
        assert patched_lines[start : start + len(difference.removed)] == difference.removed
        patched_lines[start : start + len(difference.removed)] = difference.added
    assert patched_lines == after


def test_compare_texts_truncates_large_difference():
    comparison = compare_texts("old\n" * 400_000, "new\n" * 400_000)
    assert comparison.truncated and 0 < len(comparison.differences[0].added) < 400_000


@settings(derandomize=True, deadline=None)
@given(st.text("ab./\\ e\u0301\n", max_size=12))
def test_normalize_file_name_rejects_name_or_returns_relative_path(raw_name):
    try:
        name = normalize_file_name(raw_name)
    except ValueError:
        return
    assert (
        normalize_file_name(name) == name
        and not {"", ".", ".."} & set(name.split("/"))
        and not set("\\\n") & set(name)
    )
