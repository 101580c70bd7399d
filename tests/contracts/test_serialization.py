import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_contracts import events
from citewell_contracts.knowledge.bases import GET_BASE, BaseNotFound, InBase
from citewell_contracts.problems import NotFound, Problem, Unavailable


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.sampled_from([b"{}", b'{"a":"data: \\n\\n"}', b"1"])), st.integers(1, 9))
def test_event_reader_is_independent_of_chunk_size(payloads, chunk_size):
    stream = b"".join(map(events.encode_data_frame, payloads)) + events.END_FRAME
    reader = events.EventReader()
    assert [
        payload
        for offset in range(0, len(stream), chunk_size)
        for payload in reader.read_payloads(stream[offset : offset + chunk_size])
    ] == payloads
    reader.check_complete()


@pytest.mark.parametrize(
    ("final_frame", "error"), [(b"", Unavailable), (events.encode_error_frame(NotFound("x")), NotFound)]
)
def test_event_reader_raises_without_end_event(final_frame, error):
    reader = events.EventReader()
    assert reader.read_payloads(events.encode_data_frame(b"1") + final_frame) == [b"1"]
    with pytest.raises(error):
        reader.check_complete()


def test_problem_round_trips_through_document():
    sent = BaseNotFound("Check the code.", retry_after=3, hint="x")
    received = Problem.from_document(sent.to_document())
    assert (type(received), received.to_document()) == (BaseNotFound, sent.to_document())


@pytest.mark.parametrize("code", ["a/settings-context", "..", "."])
def test_encode_request_rejects_path_traversal(code):
    with pytest.raises(NotFound):
        GET_BASE.encode_request(InBase(kb_code=code))


def test_problem_subclass_must_declare_code():
    with pytest.raises(TypeError, match="must declare its own `code`"):
        type("Undeclared", (NotFound,), {})
