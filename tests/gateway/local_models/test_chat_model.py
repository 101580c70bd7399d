"""A real chat model, SmolLM2 with 135M parameters, on the llama.cpp that the gateway installs."""

import hashlib
import re

import openai
import psutil
import pytest
from aiohttp import web

from tests.support.agents import AGENTS_PATH, create_agent, parse_events
from tests.support.api import create_base, generate_name, get_success_json, upload_and_wait
from tests.support.commands import CliRunner
from tests.support.gguf import SMALLEST_MODEL, get_gguf_path
from tests.support.provider import ScriptedProvider
from tests.support.waiting import wait_until

MESSAGES = [{"role": "user", "content": "What is the capital of France?"}]


def describe_file(path):
    """Return the entry of `path` in a file list of Hugging Face."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"path": path.name, "size": path.stat().st_size, "lfs": {"oid": digest}}


def find_server_processes(model_id):
    return [
        process
        for process in psutil.process_iter(["name", "cmdline"])
        if process.info["name"] == "llama-server" and model_id in " ".join(process.info["cmdline"] or ())
    ]


@pytest.fixture(scope="module")
def hub():
    """A scripted Hugging Face with the converted model and a file that is not a model."""
    path, invalid_content = get_gguf_path(), b"not a model"
    invalid_entry = {
        "path": "invalid.gguf",
        "size": len(invalid_content),
        "lfs": {"oid": hashlib.sha256(invalid_content).hexdigest()},
    }
    with ScriptedProvider() as server:
        server.pages |= {
            f"/api/models/{SMALLEST_MODEL}/tree/main": [describe_file(path), invalid_entry],
            f"/{SMALLEST_MODEL}/resolve/main/model.gguf": lambda _: web.FileResponse(path),
            f"/{SMALLEST_MODEL}/resolve/main/invalid.gguf": lambda _: web.Response(body=invalid_content),
        }
        yield server


@pytest.fixture(scope="module")
def stack(stack_factory, hub):
    return stack_factory({"CITEWELL_MODEL_SOURCES": f"{hub.url},huggingface"})


@pytest.fixture(scope="module")
def admin(stack):
    with stack.create_client() as client:
        yield client


@pytest.fixture(scope="module")
def citewell(stack, hub, tmp_path_factory):
    variables = {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": stack.api_key, "HF_ENDPOINT": hub.url}
    return CliRunner(tmp_path_factory.mktemp("home"), **variables)


@pytest.fixture(scope="module")
def model_id(admin, citewell):
    model_id = generate_name("local")
    assert "READY" in citewell("models", "start", model_id, "--gguf", f"{SMALLEST_MODEL}/model.gguf").out
    yield model_id
    get_success_json(admin.delete(f"/api/models/local/{model_id}"))
    assert not find_server_processes(model_id)


@pytest.fixture
def client(stack):
    return openai.OpenAI(base_url=f"{stack.url}/v1", api_key=stack.api_key, max_retries=0)


def test_streamed_completion_equals_unstreamed_completion(client, model_id):
    request = {"model": model_id, "messages": MESSAGES, "temperature": 0, "max_tokens": 8}
    completion = client.chat.completions.create(**request)
    assert "Paris" in completion.choices[0].message.content
    *chunks, usage_chunk = client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        == completion.choices[0].message.content
    )
    assert usage_chunk.usage.total_tokens == completion.usage.total_tokens


def test_prompt_over_context_window_fails_with_server_message(client, model_id):
    with pytest.raises(openai.BadRequestError, match="context"):
        client.chat.completions.create(model=model_id, messages=[{"role": "user", "content": "word " * 9000}])


def test_agent_answers_from_evidence(admin, model_id):
    base_code = create_base(admin)
    upload_and_wait(admin, base_code, "leave.md", "Employees get 37 days of annual leave each year.")
    answer_node = {"type": "answer", "chatInstanceId": model_id, "temperature": 0, "maxTokens": 32}
    # A model of this size rarely cites, which the REQUIRED policy would turn into NO_EVIDENCE.
    code = create_agent(
        admin, [base_code], workflow=[{"type": "retrieve"}, answer_node], evidencePolicy="OPTIONAL"
    )
    question = {"question": "How many days of annual leave do employees get each year?"}
    *events, _ = parse_events(admin.post(f"{AGENTS_PATH}/{code}/stream", json=question))
    answer = events[-1][1]["answer"]
    assert "37" in answer["answer"] == "".join(data["text"] or "" for _, data in events)
    assert set(re.findall(r"\[(\d+)\]", answer["answer"])) == {
        str(item["number"]) for item in answer["citations"]
    }
    assert get_success_json(admin.get(f"/ai/answers/{answer['id']}/trace"))["contextTokens"] == 8192


def test_start_reports_missing_or_invalid_file(admin, citewell):
    model_id = generate_name("local")
    arguments = ("models", "start", model_id, "--gguf")
    assert "model.gguf" in citewell(*arguments, f"{SMALLEST_MODEL}/absent.gguf", status=1).err
    assert "llama-server exited" in citewell(*arguments, f"{SMALLEST_MODEL}/invalid.gguf", status=1).err
    get_success_json(admin.delete(f"/api/models/local/{model_id}"))


def test_server_exit_is_reported_and_server_ends_with_gateway(stack, admin, citewell, model_id):
    (process,) = find_server_processes(model_id)
    process.kill()
    wait_until(lambda: get_success_json(admin.get(f"/api/models/local/{model_id}"))["state"] == "FAILED")
    response = admin.post("/v1/chat/completions", json={"model": model_id, "messages": MESSAGES})
    assert response.json()["code"] == "LOCAL_MODEL_NOT_READY"
    assert "READY" in citewell("models", "start", model_id, "--gguf", f"{SMALLEST_MODEL}/model.gguf").out
    with stack.kill_temporarily("gateway"):
        wait_until(lambda: not find_server_processes(model_id))
