import errno

from citewell_common.disk import is_disk_full_error


def test_is_disk_full_error_follows_causes_and_stops_at_cycle():
    error = ValueError()
    error.__cause__ = error
    assert not is_disk_full_error(error)
    error.__cause__ = OSError(errno.ENOSPC, "No space left on device")
    assert is_disk_full_error(error)
