"""The supervisor's restart backoff."""

from citewell_cli.launcher.supervisor import compute_restart_delay


def test_compute_restart_delay_grows_from_zero_to_maximum():
    assert [compute_restart_delay(crash_count) for crash_count in range(7)] == [0, 0.5, 1.5, 3.5, 7.5, 10, 10]
