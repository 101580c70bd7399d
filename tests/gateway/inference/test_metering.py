"""The usage that is recorded for an in-process model."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from citewell_common.context import CallerContext
from citewell_gateway.inference.metering import track_usage
from tests.support.services import build_caller


@pytest.mark.parametrize(
    ("error_type", "expected_failures"), [(asyncio.CancelledError, 0), (RuntimeError, 1)]
)
async def test_local_model_error_counts_as_failure_but_cancellation_does_not(error_type, expected_failures):
    meter = Mock()
    context = CallerContext(SimpleNamespace(get_singleton=lambda _: meter), build_caller())
    with pytest.raises(error_type):
        async with track_usage(context, SimpleNamespace(id="local-embedding"), ["text"]):
            raise error_type
    usage = meter.record_usage.call_args.args[-1]
    assert (usage.calls, usage.failures) == (1, expected_failures)
