"""A full disk and a missing object are reported by their cause, and fail no other file."""

import contextlib
import subprocess

import httpx
import pytest

from tests.conftest import launch_stack
from tests.support.api import (
    KB_PATH,
    create_base,
    get_status_and_code,
    get_success_json,
    upload_file,
    wait_for_file,
)
from tests.support.commands import CliRunner
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

# Content of this size is stored as an object instead of a row.
PADDING = "\n" * 40_000


@pytest.fixture(scope="module")
def small_disk_stack(tmp_path_factory):
    """A stack whose home directory, with PostgreSQL's data, is on a file system of its own."""
    mount_point = tmp_path_factory.mktemp("disk")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", mount_point]).returncode:
        pytest.skip("Mounting a tmpfs requires root.")
    environment = {"CITEWELL_DEFAULT_MODEL": "off"}
    try:
        with launch_stack(mount_point / "home", environment, workers=("knowledge",)) as stack:
            yield stack
    finally:
        subprocess.run(["umount", "--lazy", mount_point], check=True)


@contextlib.contextmanager
def fill_disk(mount_point):
    assert mount_point.is_mount()
    path = mount_point / "filler"
    with pytest.raises(OSError, match="No space left"), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    try:
        yield
    finally:
        path.unlink()


def test_full_disk_is_reported_and_queued_files_resume(small_disk_stack):
    stack, admin = small_disk_stack, small_disk_stack.create_client()
    code = create_base(admin)
    with stack.pause_temporarily("knowledge-worker"):
        files = [
            upload_file(admin, code, f"{number}.md", f"Harbour {number}.{PADDING}") for number in range(5)
        ]
        filled_disk = contextlib.ExitStack()
        filled_disk.enter_context(fill_disk(stack.home.parent))
    with filled_disk:
        response = admin.post(f"{KB_PATH}/{code}/files", files={"file": ("late.md", f"Late.{PADDING}")})
        assert get_status_and_code(response) == (507, "DISK_FULL")
        readiness = httpx.get(f"{stack.url}/readyz", trust_env=False, timeout=60)
        assert (readiness.status_code, readiness.json()["checks"]["disk"]) == (503, "DOWN")
        cli = CliRunner(stack.home, CITEWELL_URL=stack.url, CITEWELL_API_KEY=stack.api_key)
        assert "full" in cli("status", status=1).out

        # Write until PostgreSQL itself runs out of space.
        def is_write_refused():
            body = {"code": f"kb{next(numbers)}", "name": "Filler"}
            return admin.post(KB_PATH, json=body).status_code == 507

        numbers = iter(range(10_000))
        wait_until(is_write_refused, interval=0)
    wait_until(lambda: get_success_json(admin.get(f"{KB_PATH}/{code}")))
    for file in [*files, upload_file(admin, code, "late.md", f"Late.{PADDING}")]:
        wait_for_file(admin, code, file["id"])


def test_missing_object_fails_only_its_own_file(small_disk_stack):
    stack, admin = small_disk_stack, small_disk_stack.create_client()
    code = create_base(admin)
    with stack.pause_temporarily("knowledge-worker"):
        parts = [("file", ("lost.md", f"Lost.{PADDING}")), ("file", ("kept.md", "Kept."))]
        get_success_json(admin.post(f"{KB_PATH}/{code}/file-batches", files=parts))
        ids = {
            file["name"]: file["id"]
            for file in get_success_json(admin.get(f"{KB_PATH}/{code}/files"))["items"]
        }
        [blob] = stack.run_sql("knowledge", "SELECT id FROM blob WHERE owner_id = %s", [ids["lost.md"]])
        next((stack.home / "knowledge").rglob(blob["id"])).unlink()
    assert wait_for_file(admin, code, ids["lost.md"], expect="FAILED")["error"]["code"] == "CONTENT_LOST"
    wait_for_file(admin, code, ids["kept.md"])
