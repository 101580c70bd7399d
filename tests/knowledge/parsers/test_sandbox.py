"""Tests of the pool of parser child processes."""

import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.sandbox import ParserPool
from tests.knowledge.parsers import pool_script
from tests.support.documents import build_pdf, render_text_image, serialize_document
from tests.support.waiting import wait_until, wait_until_async

pytestmark = pytest.mark.slow


def list_child_processes(parent_pid=None):
    running_children = (
        child for child in psutil.Process(parent_pid).children() if child.status() != psutil.STATUS_ZOMBIE
    )
    return [child for child in running_children if "citewell_knowledge.parsers.child_main" in child.cmdline()]


async def parse_one_file(pool, path, name, options=None):
    [result] = await pool.parse_files([(path, name, options or ParseOptions())])
    if isinstance(result, Exception):
        raise result
    return result


@pytest.fixture
def pool_factory():
    pools = []
    yield lambda **options: pools.append(ParserPool(**options)) or pools[-1]
    for pool in pools:
        pool.close()
    assert not list_child_processes()


async def test_pool_reuses_one_low_priority_child_without_secrets(pool_factory, write_file, monkeypatch):
    monkeypatch.setenv("CITEWELL_DATABASE_URL", "secret")
    pool = pool_factory(size=1)
    await parse_one_file(pool, write_file("first"), "a.txt")
    [child] = list_child_processes()
    with pytest.raises(ParseError, match="FILE_DAMAGED"):
        await parse_one_file(pool, write_file("%PDF-1.7 cut short"), "a.pdf")
    with pytest.raises(OcrRequired):
        await parse_one_file(
            pool,
            write_file(serialize_document(render_text_image("Scan"), "PNG")),
            "a.png",
            ParseOptions(defer_ocr=True),
        )
    documents = await asyncio.gather(
        *(parse_one_file(pool, write_file(f"note {n}"), "a.txt") for n in range(20))
    )
    assert [document.text for document in documents] == [f"note {n}" for n in range(20)]
    assert (await pool.render_page(write_file(build_pdf(["Text."])), 1, "Text")).startswith(b"\x89PNG")
    assert list_child_processes() == [child]
    assert child.nice() > os.nice(0) or child.nice() == 19
    assert "CITEWELL_DATABASE_URL" not in child.environ()


async def test_pool_kills_idle_child(pool_factory, write_file):
    await parse_one_file(pool_factory(idle_timeout_seconds=0.1), write_file("text"), "a.txt")

    async def has_no_children():
        return not list_child_processes()

    assert await wait_until_async(has_no_children)


@pytest.mark.parametrize(
    ("limit", "code"), [({"timeout_seconds": 0.2}, "TIME_LIMIT"), ({"max_memory_mb": 5}, "MEMORY_LIMIT")]
)
async def test_pool_kills_child_that_exceeds_limit(pool_factory, write_file, limit, code):
    with pytest.raises(ParseError, match=code):
        await parse_one_file(pool_factory(**limit), write_file("- item\n" * 400_000), "a.md")
    assert not list_child_processes()


async def test_pool_recovers_from_crash_and_cancellation(pool_factory, write_file):
    pool, slow_path = pool_factory(size=1), write_file("- item\n" * 400_000)
    for interrupt, expected_error in (
        (lambda task: list_child_processes()[0].kill(), ParseError),
        (asyncio.Task.cancel, asyncio.CancelledError),
    ):
        assert (await parse_one_file(pool, write_file("fine"), "a.txt")).text == "fine"
        task = asyncio.create_task(parse_one_file(pool, slow_path, "a.md"))
        await asyncio.sleep(0.05)
        interrupt(task)
        with pytest.raises(expected_error):
            await task
        assert not list_child_processes()


async def test_parse_files_continues_after_child_is_killed(pool_factory, write_file):
    contents = ["before", "- item\n" * 400_000, " ", "after"]
    pool = pool_factory(max_memory_mb=120)
    results = await pool.parse_files([(write_file(content), "a.md", ParseOptions()) for content in contents])
    summaries = [result.code if isinstance(result, ParseError) else result.text for result in results]
    assert summaries == ["before", "MEMORY_LIMIT", "NO_TEXT", "after"]


def test_child_exits_when_parent_is_killed(write_file):
    slow_path = write_file("- item\n" * 400_000)
    with subprocess.Popen(
        [sys.executable, pool_script.__file__, slow_path], env={"TMPDIR": str(slow_path.parent)}
    ) as parent:
        [child] = wait_until(lambda: list_child_processes(parent.pid))
        parent.kill()
    assert wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


async def test_probe_parsers_reports_import_error(pool_factory, tmp_path, monkeypatch):
    (tmp_path / "xlrd.py").write_text("raise ImportError('libmissing.so is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    errors = await pool_factory().probe_parsers()
    assert "libmissing.so" in errors.pop("xls")
    assert {"pdf", "docx", "ocr"} <= errors.keys()
    assert not any(errors.values())
