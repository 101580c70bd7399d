"""Measures file handling overhead: importing many small files, listing them, and reindexing an edited PDF.

    python benchmarks/file_lifecycle.py --home DIR [--files 10000] [--pages 500]

The texts are generated. CPU time is reported per process, which separates out the embedding model's cost.
"""

import argparse
import io
import random
import secrets
import textwrap
import time
from pathlib import Path
from statistics import median

import httpx
import psycopg
from reportlab.pdfgen.canvas import Canvas
from search_support.cpu_usage import report_cpu_usage
from search_support.stack import get_file_counts, import_files, run_stack

from citewell import Client
from citewell_cli.launcher.stack import LocalStack
from citewell_knowledge.retrieval.calibration_samples import ENGLISH_PAIRS

WORDS = sorted({word.strip(".,").lower() for pair in ENGLISH_PAIRS for word in " ".join(pair).split()})
PARAGRAPHS_PER_PAGE = 6


def generate_sentence(rng: random.Random) -> str:
    return f"{' '.join(rng.choices(WORDS, k=rng.randint(8, 20))).capitalize()}."


def measure_small_file_import(stack: LocalStack, client: Client, file_count: int) -> str:
    code, rng = f"tiny-{secrets.token_hex(3)}", random.Random(1)
    files = [
        (f"{number % 20}/{number % 500}/{number}.txt", generate_sentence(rng).encode())
        for number in range(file_count)
    ]
    with report_cpu_usage(stack, file_count, "file"):
        print(import_files(client, code, files))
    return code


def measure_list_endpoints(http: httpx.Client) -> None:
    for path in (
        "files",
        "files?limit=1000",
        "files?folder=7",
        "files?query=99",
        "files?status=FAILED",
        "folders",
        "file-counts",
    ):
        latencies = [http.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(9)]
        print(f"  GET {path}: p50 {median(latencies):.0f} ms")


def build_pdf(paragraphs: list[str]) -> bytes:
    canvas = Canvas(buffer := io.BytesIO())
    for start in range(0, len(paragraphs), PARAGRAPHS_PER_PAGE):
        page = canvas.beginText(60, 780)
        page.setFont("Helvetica", 10)
        for paragraph in paragraphs[start : start + PARAGRAPHS_PER_PAGE]:
            page.textLines([*textwrap.wrap(paragraph, 100), ""])
        canvas.drawText(page)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def measure_incremental_reindex(
    stack: LocalStack, client: Client, http: httpx.Client, code: str, page_count: int
) -> None:
    rng = random.Random(2)
    paragraphs = [
        " ".join(generate_sentence(rng) for _ in range(4)) for _ in range(page_count * PARAGRAPHS_PER_PAGE)
    ]
    vector_counts = [count_computed_vectors(stack, http)]
    for label in (f"{page_count} pages", "one paragraph changed"):
        content, started = build_pdf(paragraphs), time.perf_counter()
        http.post("files", files={"file": ("long.pdf", content)}).raise_for_status()
        while get_file_counts(client, code).pending:
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        vector_counts.append(count_computed_vectors(stack, http))
        print(f"{label}: {vector_counts[-1] - vector_counts[-2]} child segments embedded in {seconds:.1f} s")
        paragraphs[len(paragraphs) // 3] = " ".join(generate_sentence(rng) for _ in range(6))


def count_computed_vectors(stack: LocalStack, http: httpx.Client) -> int:
    """Count the distinct vectors, including those of replaced text, which remain in `spare_vector`."""
    base_id = http.get(str(http.base_url).rstrip("/")).json()["id"]
    with psycopg.connect(stack.database_urls["knowledge"]) as connection:
        ((collection_id,),) = connection.execute("SELECT collection_id FROM corpus WHERE id = %s", [base_id])
        digests_sql = (
            f"SELECT digest FROM vectors_{collection_id} "
            "UNION SELECT digest FROM spare_vector WHERE corpus_id = %s"
        )
        return connection.execute(digests_sql, [base_id]).rowcount


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--pages", type=int, default=500)
    arguments = parser.parse_args()
    with run_stack(arguments.home) as stack:
        client = Client(stack.url, stack.api_key)
        # Warm up, because a worker loads the parser during its first import.
        import_files(client, f"warm-{secrets.token_hex(3)}", [(f"{n}.txt", b"Warm.") for n in range(20)])
        code = measure_small_file_import(stack, client, arguments.files)
        headers, url = {"Authorization": f"Bearer {stack.api_key}"}, f"{stack.url}/ai/knowledge/kb/{code}/"
        with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
            measure_list_endpoints(http)
            if arguments.pages:
                measure_incremental_reindex(stack, client, http, code, arguments.pages)


if __name__ == "__main__":
    main()
