"""The hit log's write buffer."""

from unittest.mock import AsyncMock, Mock

from prometheus_client import REGISTRY

from citewell_knowledge.analytics.recorder import HitLogRecorder


async def test_recorder_reports_entries_that_overflow_its_buffer(caplog):
    recorder = HitLogRecorder(Mock(spawn_task=lambda flush: flush.close()))
    recorder._write_batch = AsyncMock()
    initial_count = REGISTRY.get_sample_value("citewell_hit_log_dropped_total") or 0
    for number in range(20_003):
        recorder.add_entry(number)
    await recorder.aclose()
    assert sum(len(call.args[0]) for call in recorder._write_batch.call_args_list) == 20_000
    assert "dropped 3 entries" in caplog.text
    assert REGISTRY.get_sample_value("citewell_hit_log_dropped_total") == initial_count + 3
