"""Measures startup, idle memory, bulk import, restore and sustained overload, through the CLI.

python -m benchmarks.operations [start] [bulk] [soak] [--files N] [--clients N] [--minutes N]
"""

import argparse
import asyncio
import contextlib
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import docx
import openpyxl
import psutil
from reportlab.pdfgen.canvas import Canvas

from citewell import discovery
from tests.support.api import search_base
from tests.support.commands import CliRunner
from tests.support.workload import Workload

PARTS = ("start", "bulk", "soak")
_PRODUCTS = ("copper", "timber", "barley", "glass", "wool", "salt", "paper", "cocoa", "steel", "cotton")
_PORTS = ("Hamburg", "Lisbon", "Osaka", "Durban", "Santos", "Gdansk", "Busan", "Halifax", "Mumbai")
_EXTENSION_WEIGHTS = {"md": 30, "txt": 25, "csv": 10, "json": 10, "html": 10, "pdf": 9, "docx": 3, "xlsx": 3}


def _generate_sentence(rng: random.Random) -> str:
    return f"Order KX-{rng.randrange(10**6)} ships {rng.choice(_PRODUCTS)} to {rng.choice(_PORTS)}."


def _write_document(path: Path, lines: list[str]) -> None:
    match path.suffix:
        case ".pdf":
            canvas = Canvas(str(path))
            for number, line in enumerate(lines):
                canvas.drawString(72, 720 - 14 * number, line)
            canvas.save()
        case ".docx":
            document = docx.Document()
            document.add_paragraph(" ".join(lines))
            document.save(str(path))
        case ".xlsx":
            workbook = openpyxl.Workbook()
            for row in enumerate(["Note", *lines]):
                workbook.active.append(row)
            workbook.save(path)
        case ".csv":
            path.write_text("id,note\n" + "".join(f"{number},{line}\n" for number, line in enumerate(lines)))
        case ".json":
            path.write_text(json.dumps({"notes": lines}))
        case ".html":
            path.write_text(f"<html><body><p>{' '.join(lines)}</p></body></html>")
        case _:
            path.write_text("\n\n".join(lines))


def measure_memory_mb(cli: CliRunner) -> float:
    """Return the stack's total proportional set size (PSS), which counts a shared page once."""
    supervisor = psutil.Process(json.loads((cli.home / "instance.json").read_text())["pid"])
    total_bytes = 0
    for process in [supervisor, *supervisor.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total_bytes += process.memory_full_info().pss
    return total_bytes / 1e6


def time_command(cli: CliRunner, *arguments: object) -> float:
    started = time.perf_counter()
    cli(*arguments)
    return time.perf_counter() - started


def measure_startup(cli: CliRunner) -> None:
    cli("down")
    print(f"second start: {time_command(cli, 'up', '--detach'):.1f} s")
    durations = [time_command(cli, "search", "citewell", "import a folder") for _ in range(9)]
    print(f"citewell search, whole command: {statistics.median(durations):.2f} s (median of 9)")
    time.sleep(20)
    print(f"idle memory with the model loaded: {measure_memory_mb(cli):.0f} MB")


def measure_import_and_restore(cli: CliRunner, file_count: int) -> None:
    rng, directory = random.Random(1), cli.home.parent
    for number, extension in enumerate(
        rng.choices(list(_EXTENSION_WEIGHTS), list(_EXTENSION_WEIGHTS.values()), k=file_count)
    ):
        path = directory / "files" / str(number // 100) / f"{number}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_document(path, [_generate_sentence(rng) for _ in range(3)])
    print(
        f"import of {file_count} mixed files: {time_command(cli, 'import', 'bulk', directory / 'files'):.0f} s"
    )
    print(f"unchanged reimport: {time_command(cli, 'import', 'bulk', directory / 'files'):.1f} s", flush=True)
    queries = [_generate_sentence(rng) for _ in range(50)]

    def collect_hits(runner: CliRunner, mode: str) -> list[object]:
        with runner.create_client() as admin:
            return [search_base(admin, "bulk", query, mode=mode, minRelevance=0)["hits"] for query in queries]

    with cli.create_client() as admin, Workload(admin, seed=1).run_in_background() as workload:
        print(f"backup under load: {time_command(cli, 'backup', directory / 'backup'):.1f} s")
    print(f"responses during the backup: {dict(workload.counts)}")
    restored = CliRunner(directory / "restored")
    print(f"restore: {time_command(restored, 'restore', directory / 'backup'):.1f} s")
    try:
        restored("up", "--detach")
        for mode in ("keyword", "hybrid"):
            pairs = zip(collect_hits(cli, mode), collect_hits(restored, mode), strict=True)
            equal_count = sum(original_hits == restored_hits for original_hits, restored_hits in pairs)
            print(f"equal {mode} results: {equal_count} of {len(queries)}")
        print(restored("doctor").out, end="")
    finally:
        restored("down")


async def run_soak_test(cli: CliRunner, client_count: int, minutes: float) -> None:
    (url, api_key), response_counts = discovery.read_client_file(cli.home), Counter[str]()
    questions = [
        "How do I import a folder?",
        "Where are the keys kept?",
        "restore a backup",
        "what is a base",
    ]

    async def run_client(session: aiohttp.ClientSession, rng: random.Random) -> None:
        while True:
            text = f"{rng.choice(questions)} {rng.randrange(10**6)}"
            path, field = (
                ("/ai/rag/query", "question") if rng.random() < 0.1 else ("/ai/knowledge/search", "query")
            )
            try:
                async with session.post(path, json={"bases": ["citewell"], field: text}) as response:
                    body, retry_after = await response.json(), response.headers.get("retry-after")
            except aiohttp.ClientError as error:
                response_counts[type(error).__name__] += 1
                continue
            status_suffix = (
                " partial"
                if body.get("partial")
                else ""
                if response.ok or retry_after
                else " without Retry-After"
            )
            response_counts[f"{response.status}{status_suffix}"] += 1
            await asyncio.sleep(float(retry_after or 0))

    headers, connector = {"Authorization": f"Bearer {api_key}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(url, headers=headers, connector=connector) as session:
        tasks = [
            asyncio.create_task(run_client(session, random.Random(seed))) for seed in range(client_count)
        ]
        for interval in range(1, 11):
            await asyncio.sleep(minutes * 6)
            print(
                f"{interval * minutes / 10:4.1f} min: {measure_memory_mb(cli):.0f} MB, {dict(response_counts)}",
                flush=True,
            )
        for task in tasks:
            task.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        cli = CliRunner(Path(directory) / "home")
        try:
            print(f"first start, with the sample: {time_command(cli, 'up', '--detach'):.1f} s", flush=True)
            if "start" in arguments.parts:
                measure_startup(cli)
            if "bulk" in arguments.parts:
                measure_import_and_restore(cli, arguments.files)
            if "soak" in arguments.parts:
                asyncio.run(run_soak_test(cli, arguments.clients, arguments.minutes))
        finally:
            cli("down")


if __name__ == "__main__":
    main()
