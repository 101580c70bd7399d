"""Tests of the clients' typed resource namespaces."""

import inspect
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

import citewell
from citewell import AsyncClient, Client
from citewell_contracts.catalog import PUBLIC_OPERATIONS
from sdk.generator.namespaces import NAMESPACES
from tests.support.api import generate_name

REPOSITORY_ROOT = Path(__file__).parents[2]
ASYNC_SCRIPT = """
from citewell import AsyncClient, RevisionConflict, types

async def list_names(client: AsyncClient) -> list[str]:
    file: types.FileView = await client.files.create("kb", b"text", "a.md")
    try:
        await client.files.update("kb", file.id, metadata={"year": 2027})
    except RevisionConflict:
        await client.bases.search(["kb"], "leave", top_k="three")  # type: ignore[arg-type]
        await client.bases.create("kb", acess_mode="FILE_GRANTS")  # type: ignore[call-arg]
    return [file.name async for file in client.files.list("kb")]
"""


@pytest.mark.slow
def test_manual_example_and_async_script_pass_strict_type_check(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY_ROOT / "docs/sdk.md").read_text(), re.DOTALL)
    [example] = [example for example in examples if "client.bases." in example]
    (tmp_path / "example.py").write_text(example + ASYNC_SCRIPT)
    source_directories = [str(REPOSITORY_ROOT / name) for name in ("sdk/src", "contracts/src")]
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "example.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": os.pathsep.join(source_directories)},
        text=True,
        capture_output=True,
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("client_class", [Client, AsyncClient])
def test_generated_methods_match_their_request_models(client_class):
    client = client_class("http://127.0.0.1:1", "key")
    for namespace, methods in NAMESPACES.items():
        for method_name, operation_id in methods.items():
            fields = PUBLIC_OPERATIONS[operation_id].request.model_fields
            signature = inspect.signature(getattr(getattr(client, namespace), method_name))
            parameters = signature.parameters.keys() - {"page_size"}
            required_fields = {name for name, field in fields.items() if field.is_required()}
            assert required_fields <= parameters <= fields.keys(), "Run `python -m sdk.generator`."


def test_invalid_arguments_are_rejected_before_sending():
    client = Client("http://127.0.0.1:1", "key")
    with pytest.raises(ValidationError):
        client.bases.search("handbook", "leave")
    with pytest.raises(ValueError, match="`name` is required"):
        client.files.create("handbook", io.BytesIO(b"text"))
    with pytest.raises(TypeError, match="text mode"):
        client.files.create("handbook", io.StringIO("text"), "a.md")
    with pytest.raises(AttributeError):
        _ = citewell.NoSuchError


def test_files_create_reads_pipe_and_named_file_from_current_position(stack, tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, b"From a pipe.")
    os.close(write_descriptor)
    (path := tmp_path / "notes.txt").write_bytes(b"skip:From a file.")
    with (
        Client(stack.url, stack.api_key) as client,
        os.fdopen(read_descriptor, "rb") as pipe,
        path.open("rb") as file,
    ):
        code = client.bases.create(generate_name("kb")).code
        file.seek(5)
        uploads = [client.files.create(code, pipe, "pipe.txt"), client.files.create(code, file)]
        assert not file.closed
        contents = {upload.name: b"".join(client.files.download(code, upload.id)) for upload in uploads}
    assert contents == {"pipe.txt": b"From a pipe.", "notes.txt": b"From a file."}


async def test_async_namespaces_paginate_stream_and_distinguish_none_from_omitted(owner):
    async with AsyncClient(str(owner.base_url), owner.token) as client:
        code = (await client.bases.create("handbook")).code
        for number in range(3):
            file = await client.files.create(code, b"Staff get 25 days of paid leave a year.", f"{number}.md")
        await client.files.wait(code, file.id)
        assert len([file async for file in client.files.list(code, page_size=2)]) == 3
        question = "How many days of paid leave do staff get?"
        events = [
            event async for event in client.answers.stream([code], question, filter={"file_ids": [file.id]})
        ]
        assert {citation.file_name for citation in events[-1].answer.citations} == {"2.md"}

        memory = await client.memories.create("I prefer tea", semantic_key="drink")
        memory = await client.memories.update(memory.id, memory.revision, content="I prefer oolong tea")
        assert memory.semantic_key == "drink"
        assert (
            await client.memories.update(memory.id, memory.revision, semantic_key=None)
        ).semantic_key is None
        with pytest.raises(citewell.RevisionConflict):
            await client.memories.update(memory.id, memory.revision, content="I prefer coffee")
