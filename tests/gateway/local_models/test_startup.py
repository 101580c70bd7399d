"""Tests of how local models delay a replica's readiness."""

import asyncio
from types import SimpleNamespace

import pytest

from citewell_contracts.gateway.local import Manifest
from citewell_gateway.local_models import startup
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.settings import LocalModelSettings
from tests.support.waiting import wait_until_async


@pytest.mark.parametrize("has_corrupt_files", [False, True])
async def test_startup_finishes_when_download_exceeds_timeout(
    tiny_model, tmp_path, monkeypatch, has_corrupt_files
):
    monkeypatch.setattr(startup, "LOAD_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(startup, "DOWNLOAD_TIMEOUT_SECONDS", 0.05)
    settings = LocalModelSettings(model_dir=tmp_path / "cache", model_sources=str(tmp_path))
    model = LocalModel(Manifest.model_validate(tiny_model.manifest), settings)
    if has_corrupt_files:
        for path in tiny_model.files:
            (model.directory.path / path).parent.mkdir(parents=True, exist_ok=True)
            (model.directory.path / path).write_bytes(b"corrupt")
    model_startup = startup.ModelStartup(SimpleNamespace(spawn_task=asyncio.create_task))

    async def is_startup_finished():
        return model_startup.is_finished

    # Holding the lock simulates another process that is blocked in the same download.
    async with model.directory.create_lock():
        await model_startup.start_models([model])
        assert not model_startup.is_finished
        await wait_until_async(is_startup_finished)
        assert model.state.busy
        await model.stop_model()
