"""Tests of downloading and verifying a local model's files."""

import asyncio
import sys

import pytest
from aiohttp import web

from citewell_contracts.gateway.local import LocalRuntimeMissing, Manifest
from citewell_gateway.local_models.cache import ModelDirectory
from citewell_gateway.local_models.download import DownloadFailed, download_files, locate_file
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.settings import LocalModelSettings


@pytest.fixture
def directory(tmp_path, tiny_model):
    return ModelDirectory(tmp_path / "cache", Manifest.model_validate(tiny_model.manifest))


def build_range_response(request, content):
    start = request.http_range.start
    return web.Response(body=content[start:], status=206 if start else 200)


def build_full_response(request, content):
    return web.Response(body=content)


def assert_files_match(directory, tiny_model):
    assert {path: (directory.path / path).read_bytes() for path in tiny_model.files} == tiny_model.files
    assert not list(directory.path.rglob("*.part"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build_response", "expected_message"),
    [
        (lambda request, content: web.Response(status=503), "HTTP 503"),
        (lambda request, content: web.Response(body=content[::-1]), "SHA-256"),
        (lambda request, content: web.Response(body=content * 50), "size"),
    ],
)
async def test_download_reports_failed_source_or_uses_next_source(
    tmp_path, provider, tiny_model, directory, build_response, expected_message
):
    tiny_model.serve_files(provider, build_response)
    sources = [provider.url, str(tmp_path / "source")]
    with pytest.raises(DownloadFailed, match=expected_message):
        await download_files(directory, sources)
    assert not directory.is_complete()
    tiny_model.write_files(tmp_path / "source")
    await download_files(directory, sources)
    assert_files_match(directory, tiny_model)


@pytest.mark.slow
@pytest.mark.parametrize("is_prefix_valid", [True, False], ids=["valid prefix", "corrupt prefix"])
@pytest.mark.parametrize("build_response", [build_range_response, build_full_response])
async def test_download_resumes_partial_file(
    provider, tiny_model, directory, build_response, is_prefix_valid
):
    tiny_model.serve_files(provider, build_response)
    directory.path.mkdir(parents=True)
    prefix = tiny_model.files["tokenizer.json"][:20] if is_prefix_valid else b"x" * 20
    (directory.path / "tokenizer.json.part").write_bytes(prefix)
    assert directory.count_downloaded_bytes() == 20
    await download_files(directory, [provider.url])
    assert provider.calls[0].headers["range"] == "bytes=20-"
    assert_files_match(directory, tiny_model)


@pytest.mark.slow
async def test_download_fetches_each_file_once_and_replaces_corrupt_file(provider, tiny_model, directory):
    tiny_model.serve_files(provider, build_range_response)
    await asyncio.gather(*(download_files(directory, [provider.url]) for _ in range(3)))
    assert len(provider.calls) == 2
    (directory.path / "tokenizer.json").write_bytes(tiny_model.files["tokenizer.json"][::-1])
    await download_files(directory, [provider.url])
    assert len(provider.calls) == 3
    assert_files_match(directory, tiny_model)


def test_locate_file_builds_hub_urls(directory, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    manifest = directory.manifest.model_copy(update={"repository": "a/b", "revision": "f00d"})
    assert [locate_file(hub, manifest, manifest.files[0]) for hub in ("huggingface", "modelscope")] == [
        "https://huggingface.co/a/b/resolve/f00d/tokenizer.json",
        "https://modelscope.cn/models/a/b/resolve/master/tokenizer.json",
    ]


def test_schedule_start_raises_when_runtime_is_missing(tmp_path, directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    model = LocalModel(directory.manifest, LocalModelSettings(model_dir=tmp_path))
    with pytest.raises(LocalRuntimeMissing, match="onnxruntime"):
        model.schedule_start()
    assert model.state == "NOT_DOWNLOADED"
