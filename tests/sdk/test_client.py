"""The SDK's clients against a running stack."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from citewell import AsyncClient, Client, FileFailed, Retries, Unreachable, transfers
from citewell_contracts.knowledge.bases import BaseNotFound
from citewell_contracts.knowledge.files import LIST_FILES, ListFiles
from tests.support.api import generate_name
from tests.support.commands import CliRunner

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_manual_examples_print_expected_answer(stack, tmp_path):
    environment = CliRunner(tmp_path, CITEWELL_URL=stack.url, CITEWELL_API_KEY=stack.api_key).environment
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY_ROOT / "docs/sdk.md").read_text(), re.DOTALL)
    for example in examples:
        assert "25 days" in subprocess.check_output(
            [sys.executable, "-c", example], env=environment, text=True
        )


async def test_sync_and_async_clients_paginate_and_raise_server_errors(stack):
    kb_code, names = generate_name(), ['a "quoted".md', "b.md", "c.md"]
    async with AsyncClient(stack.url, stack.api_key) as client:
        with pytest.raises(BaseNotFound):
            await client.search(kb_code, "anything")
        assert (await client.ensure_base(kb_code)).id == (await client.ensure_base(kb_code)).id
        assert (await client.change_settings(kb_code, name="Renamed")).settings.name == "Renamed"
        for name in names:
            file = await client.upload(kb_code, name.encode(), name, metadata={"year": 2026})
        assert (await client.wait(kb_code, file.id)).metadata == {"year": 2026}
        assert [
            file.name async for file in client.each(LIST_FILES, ListFiles(kb_code=kb_code, limit=2))
        ] == names
    with Client(stack.url, stack.api_key) as client:
        assert [file.name for file in client.each(LIST_FILES, ListFiles(kb_code=kb_code, limit=1))] == names
        with pytest.raises(FileFailed, match=r"broken\.pdf"):
            client.wait(kb_code, client.upload(kb_code, b"%PDF-1.7 cut short", "broken.pdf").id)


def test_upload_resumes_from_failed_part(stack, monkeypatch):
    monkeypatch.setattr(transfers, "PART_BYTES", 100)
    content, kb_code, part_numbers = b"A line that repeats.\n" * 18, generate_name(), []

    def fail_third_part_once(request):
        if "/parts/" in request.url.path:
            part_numbers.append(int(request.url.path.rpartition("/")[2]))
            if part_numbers == [1, 2, 3]:
                raise httpx.WriteError("connection reset")

    event_hooks = {"request": [fail_third_part_once]}
    with Client(stack.url, stack.api_key, retries=Retries(attempts=1), event_hooks=event_hooks) as client:
        client.create_base(kb_code)
        with pytest.raises(Unreachable):
            client.upload(kb_code, content, "long.txt")
        file = client.wait(kb_code, client.upload(kb_code, content, "long.txt").id)
    assert part_numbers == [1, 2, 3, 3, 4]
    assert file.sha256 == hashlib.sha256(content).hexdigest()
