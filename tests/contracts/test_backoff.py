from hypothesis import given
from hypothesis import strategies as st

from citewell_contracts.backoff import compute_backoff


def test_compute_backoff_doubles_until_maximum():
    assert [compute_backoff(exponent, 0.5, 3) for exponent in range(5)] == [0.5, 1, 2, 3, 3]


@given(st.integers(0, 10**6))
def test_compute_backoff_stays_within_jitter_range(exponent):
    delay = compute_backoff(exponent, 0.25, 60)
    assert 0.5 * delay <= compute_backoff(exponent, 0.25, 60, jitter=(0.5, 1)) <= delay <= 60
