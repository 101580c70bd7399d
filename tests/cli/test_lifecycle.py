"""`citewell up`, `status` and `down`, run as subprocesses."""

import contextlib
import ctypes
import json
import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from citewell_cli.launcher.ports import reserve_port
from tests.support.api import KB_PATH, get_success_json
from tests.support.commands import CliRunner
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def get_process_tree(home):
    supervisor = psutil.Process(json.loads((home / "instance.json").read_text())["pid"])
    return [supervisor, *supervisor.children(recursive=True)]


def filter_running(processes):
    def is_running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_running(process)]


@contextlib.contextmanager
def bind_unused_port():
    """Yield a port that refuses connections. SO_REUSEADDR still lets a server listen on it."""
    with socket.socket() as bound_socket:
        bound_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound_socket.bind(("127.0.0.1", 0))
        yield bound_socket.getsockname()[1]


@pytest.fixture
def port():
    while True:
        with bind_unused_port() as port:
            try:
                reserve_port(port, "127.0.0.1").close()
            except OSError:  # The launcher also needs the UDP port of that number.
                continue
            yield port
            return


@pytest.fixture
def unreachable_url():
    with bind_unused_port() as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def citewell(tmp_path, unreachable_url):
    # The model directory is empty and the model hub refuses connections, so the model download fails.
    runner = CliRunner(
        tmp_path / "a home",
        CITEWELL_MODEL_DIR=str(tmp_path / "models"),
        CITEWELL_MODEL_SOURCES="huggingface",
        HF_ENDPOINT=unreachable_url,
    )
    yield runner
    runner("down")


def test_stack_starts_without_model_restarts_killed_children_and_keeps_data(citewell, port):
    home = citewell.home
    up_result = citewell("up", "--detach", "--port", port)
    assert f"http://127.0.0.1:{port}" in up_result.out
    assert "is not available" in up_result.err
    for file_name in ("secrets.json", "client.json"):
        assert stat.S_IMODE((home / file_name).stat().st_mode) == 0o600
    assert get_listening_addresses(citewell) == {"127.0.0.1"}
    assert "already running" in citewell("up", status=1).err

    search_result = citewell("search", "citewell", "mirror a folder", "--json").json()
    assert search_result["partial"] and search_result["hits"][0]["fileName"] == "cli.md"

    pids = citewell("status", "--json").json()["processes"]
    for name in ("postgres", "valkey", "knowledge"):
        os.kill(pids[name], signal.SIGKILL)
    with citewell.create_client() as client:
        query = {"bases": ["citewell"], "query": "mirror a folder", "mode": "keyword"}
        wait_until(lambda: get_success_json(client.post("/ai/knowledge/search", json=query)))
        get_success_json(client.post(KB_PATH, json={"code": "kept", "name": "Kept"}))
        get_success_json(client.delete(f"{KB_PATH}/citewell"))

    processes = get_process_tree(home)
    citewell("down")
    wait_until(lambda: not filter_running(processes), timeout=10)
    assert "not running" in citewell("status", status=1).out

    up_process = citewell.start_process("up")
    assert f"ready at http://127.0.0.1:{port}" in up_process.stdout.readline()
    with citewell.create_client() as client:
        knowledge_bases = get_success_json(client.get(KB_PATH))["items"]
        assert [knowledge_base["code"] for knowledge_base in knowledge_bases] == ["kept"]
    processes = get_process_tree(home)
    up_process.send_signal(signal.SIGINT)
    up_process.communicate()
    wait_until(lambda: not filter_running(processes), timeout=10)


def get_listening_addresses(citewell):
    pids = citewell("status", "--json").json()["processes"].values()
    connections = (connection for pid in pids for connection in psutil.Process(pid).net_connections())
    return {connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN}


def test_watchdog_terminates_children_of_killed_supervisor(citewell, port):
    up_process = citewell.start_process("up", "--port", port)
    children_path = citewell.home / "children.json"
    wait_until(lambda: children_path.exists() and "runtime" in json.loads(children_path.read_text()))
    processes = get_process_tree(citewell.home)
    up_process.kill()
    up_process.communicate()
    wait_until(lambda: not filter_running(processes))


def test_up_reports_port_in_use(citewell):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} is already in use" in citewell("up", "--port", port, status=1).err


def test_up_rejects_port_reserved_by_another_launcher(citewell, port):
    with reserve_port(port, "127.0.0.1"):
        assert "already in use" in citewell("up", "--port", port, status=1).err


def test_up_reports_failed_server_download(tmp_path, port, unreachable_url):
    variables = {
        "HTTPS_PROXY": unreachable_url,
        "https_proxy": unreachable_url,
        "NO_PROXY": "",
        "no_proxy": "",
    }
    citewell = CliRunner(tmp_path / "home", CITEWELL_CACHE=str(tmp_path / "cache"), **variables)
    stderr = citewell("up", "--port", port, status=1).err
    assert "Could not download postgresql" in stderr and "Traceback" not in stderr


def test_up_downloads_servers_from_configured_channel(tmp_path, port):
    channel_directory = tmp_path / "channel"
    (channel_directory / "noarch").mkdir(parents=True)
    (channel_directory / "noarch/repodata.json").write_text('{"packages": {}}')
    variables = {
        "CITEWELL_CACHE": str(tmp_path / "cache"),
        "CITEWELL_CONDA_CHANNEL": channel_directory.as_uri(),
    }
    assert "No candidates" in CliRunner(tmp_path / "home", **variables)("up", "--port", port, status=1).err


def test_library_check_names_broken_parser_and_onnx_runtime(tmp_path):
    for module_name in ("onnxruntime", "pypdfium2"):
        (tmp_path / f"{module_name}.py").write_text("raise ImportError('libstdc++ is too old')")
    command = [sys.executable, Path(__file__).parents[2] / "scripts/check_libraries.py"]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "pdf: " in result.stderr.lower() and "onnxruntime: libstdc++" in result.stderr


def test_client_command_without_server_prints_remedy(citewell):
    assert "citewell up" in citewell("search", "kb", "anything", status=1).err
    assert "import" in citewell("--help").out


@contextlib.contextmanager
def adopt_orphans():
    """Make this process the parent of orphaned descendants, like a container's first process."""
    prctl, pr_set_child_subreaper = ctypes.CDLL(None).prctl, 36
    assert prctl(pr_set_child_subreaper, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(pr_set_child_subreaper, 0, 0, 0, 0)


def test_up_starts_while_killed_postgres_is_not_reaped(citewell, port):
    with adopt_orphans():
        citewell("up", "--detach", "--port", port)
        postgres = psutil.Process(citewell("status", "--json").json()["processes"]["postgres"])
        processes = get_process_tree(citewell.home)
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not filter_running(processes))
    try:
        assert postgres.status() == psutil.STATUS_ZOMBIE
        assert "is ready" in citewell("up", "--detach", "--port", port).out
    finally:
        psutil.wait_procs(processes, timeout=5)


def test_keys_recover_repairs_console_after_first_key_is_revoked(citewell, port):
    # As with `citewell up --detach | head -0`, the output has no reader. The stack must keep running.
    up_process = citewell.start_process("up", "--detach", "--no-sample", "--port", port)
    up_process.stdout.close()
    assert up_process.wait() == 141
    with citewell.create_client() as client:
        get_success_json(client.post("/api/keys", json={"name": "Replacement"}))
        first_key_id = get_success_json(client.get("/api/me"))["credential"]["id"]
        get_success_json(client.delete(f"/api/keys/{first_key_id}"))
    assert "citewell keys recover" in citewell("console", status=1).err

    citewell("keys", "recover")
    assert "sign-in" in citewell("console").out
    citewell("down")
    up_result = citewell("up", "--detach")
    assert "sign-in" in up_result.out
    assert "Importing the manual" not in up_result.err, "--no-sample must be remembered"
