"""Measures the quality of memory recall, and its latency against file search, through the public API.

    python benchmarks/recall.py --home DIR                    quality only
    python benchmarks/recall.py --home DIR --texts DATA/scale [--owners N] [--each N] [--largest N]

Quality uses recall_questions.tsv, which a model wrote and labelled, or --questions with the same columns.
For latency, the memories are inserted directly into Control's table and then indexed by a projection rebuild.
They persist in --home between runs.
"""

import argparse
import csv
import json
import random
import re
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

import aiohttp
import httpx
import jwt
import psycopg
import uvloop
from search_support import bulk
from search_support.corpora import read_documents
from search_support.stack import embed_texts, format_percentiles, import_files, run_stack

from citewell import Client
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.control import memories as api
from citewell_contracts.knowledge.search import SEARCH
from citewell_contracts.wire import Nothing, generate_id

RECALL_PATH = api.EMBED_RECALL_MEMORIES.path
Request = tuple[str, str, dict[str, Any]]


def ensure_embed_app(stack: LocalStack) -> dict[str, str]:
    """Return the embed app whose users own the memories, creating it on the first run."""
    cache_path = stack.home / "recall-application.json"
    if not cache_path.exists():
        with httpx.Client(headers={"Authorization": f"Bearer {stack.api_key}"}, trust_env=False) as http:
            response = http.post(
                f"{stack.url}/api/embed-apps", json={"name": "Recall benchmark", "requestsPerMinute": None}
            )
        cache_path.touch(0o600)
        cache_path.write_text(response.raise_for_status().text)
    embed_app: dict[str, str] = json.loads(cache_path.read_text())
    return embed_app


def create_token(embed_app: dict[str, str], subject: str) -> str:
    claims = {"iss": embed_app["id"], "aud": "citewell", "sub": subject, "exp": int(time.time()) + 3600}
    return jwt.encode(claims, jwt.Key.load(embed_app["secret"], "HS256"))


def measure_quality(stack: LocalStack, embed_app: dict[str, str], questions_path: Path) -> None:
    with questions_path.open(encoding="utf-8") as lines:
        rows = list(csv.reader(lines, delimiter="\t"))[1:]
    language_columns = {"English": 0, "Chinese": 2}
    for memory_language, column in language_columns.items():
        with Client(stack.url, create_token(embed_app, generate_id())) as client:
            for row in filter(lambda row: row[column], rows):
                client.call(api.EMBED_CREATE_MEMORY, api.NewMemory(content=row[column]))
            for question_language, query_column in language_columns.items():
                results = [
                    client.call(api.EMBED_RECALL_MEMORIES, api.Recall(query=row[query_column + 1]))
                    for row in rows
                ]
                pairs = [
                    (row[column], [memory.content for memory in recalled.items])
                    for row, recalled in zip(rows, results, strict=True)
                ]
                recall_at_k = (
                    f"top {k} {fmean(expected in recalled[:k] for expected, recalled in pairs if expected):.2f}"
                    for k in (1, 3, 10)
                )
                empty_rate = fmean(not recalled for expected, recalled in pairs if not expected)
                print(
                    f"{memory_language} memories, {question_language} questions: {', '.join(recall_at_k)}; "
                    f"empty for unrelated questions {empty_rate:.2f}"
                )
            client.call(api.EMBED_ERASE_ALL_MEMORIES, api.EraseAll(confirmation=api.ERASE_ALL_CONFIRMATION))


def sample_sentences(directory: Path, count: int) -> list[str]:
    sentences = (
        sentence.strip()
        for document in read_documents(directory)
        for sentence in re.split(r"(?<=[.。])\s|\n", document["text"])
    )
    distinct = list(dict.fromkeys(sentence[:80] for sentence in sentences if len(sentence) > 30))
    random.Random(0).shuffle(distinct)
    return [distinct[index % len(distinct)] for index in range(count)]


def load_memories(
    stack: LocalStack, client: Client, embed_app: dict[str, str], texts_by_subject: dict[str, list[str]]
) -> None:
    columns = "memory (id, tenant_id, owner, type, content, tags, version)"
    with psycopg.connect(stack.database_urls["control"]) as connection:
        ((tenant_id,),) = connection.execute(
            "SELECT tenant_id FROM embed_app WHERE id = %s", [embed_app["id"]]
        )
        existing_owners = {owner for (owner,) in connection.execute("SELECT DISTINCT owner FROM memory")}
        texts_by_owner = {
            f"{tenant_id}:{embed_app['id']}:{subject}": texts for subject, texts in texts_by_subject.items()
        }
        rows = [
            (owner, text)
            for owner in texts_by_owner.keys() - existing_owners
            for text in texts_by_owner[owner]
        ]
        with connection.cursor().copy(f"COPY {columns} FROM STDIN") as copy:
            for owner, text in rows:
                copy.write_row((generate_id(), tenant_id, owner, "NOTE", text, "[]", 1))
    started = time.perf_counter()
    queued_count = client.call(api.REBUILD_MEMORY_PROJECTION, Nothing()).queued if rows else 0
    while (outbox := client.call(api.GET_MEMORY_OUTBOX, Nothing())).rebuilding or outbox.undelivered:
        if outbox.dead:
            raise SystemExit(f"The rebuild failed: {outbox.dead[0].last_error}")
        time.sleep(2)
    if queued_count:
        print(
            f"Rebuild: {queued_count:,} memories at {queued_count / (time.perf_counter() - started):.0f} a second",
            flush=True,
        )
    for service in ("control", "knowledge"):
        with psycopg.connect(stack.database_urls[service], autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")


def ensure_knowledge_base(stack: LocalStack, client: Client, texts: list[str]) -> str:
    """Create a knowledge base with one passage per text, unless it exists, and return its code."""
    code = f"recall-{len(texts)}"
    if not (marker_path := stack.home / f"{code}.loaded").exists():
        import_files(client, code, [("first.txt", b"This file creates the vector table.")])
        bulk.load_passages(
            stack.database_urls["knowledge"],
            client.ensure_base(code).id,
            texts,
            embed_texts(stack, texts),
            100,
        )
        marker_path.touch()
    return code


async def time_requests(url: str, requests: Sequence[Request]) -> list[float]:
    latencies = []
    async with aiohttp.ClientSession(url) as session:
        for credential, path, body in requests:
            started = time.perf_counter()
            async with session.post(
                path, json=body, headers={"Authorization": f"Bearer {credential}"}
            ) as response:
                result = await response.json(content_type=None)
            latencies.append((time.perf_counter() - started) * 1000)
            if response.status != 200 or result["partial"]:
                raise SystemExit(f"{path} failed or was partial: {result.get('detail')}")
    return latencies


def compare_latency(
    stack: LocalStack, label: str, owners: list[tuple[str, list[str]]], code: str, texts: list[str]
) -> None:
    """Alternate recalls and searches, so both run under the same load. Queries are prefixes of stored texts."""
    requests: list[Request] = []
    for credential, owner_texts in owners:
        recall_query, search_query = (
            random.choice(candidates)[: random.randint(20, 45)] for candidates in (owner_texts, texts)
        )
        requests.append((credential, RECALL_PATH, {"query": recall_query}))
        requests.append((stack.api_key, SEARCH.path, {"bases": [code], "query": search_query}))
    latencies = uvloop.run(time_requests(stack.url, requests))
    recall_latencies, search_latencies = latencies[::2], latencies[1::2]
    ratio = median(recall_latencies) / median(search_latencies)
    print(
        f"{label}: recall {format_percentiles(recall_latencies)}; "
        f"file search {format_percentiles(search_latencies)}; p50 ratio {ratio:.2f}",
        flush=True,
    )


def measure_latency(stack: LocalStack, embed_app: dict[str, str], arguments: argparse.Namespace) -> None:
    owner_count, memories_per_owner, max_memories = arguments.owners, arguments.each, arguments.largest
    texts = sample_sentences(arguments.texts, max_memories + owner_count * memories_per_owner)
    texts_by_subject = {
        f"{memories_per_owner}-{index}": texts[max_memories + index * memories_per_owner :][
            :memories_per_owner
        ]
        for index in range(owner_count)
    }
    small_texts, large_texts = next(iter(texts_by_subject.values())), texts[:max_memories]
    with Client(stack.url, stack.api_key) as client:
        load_memories(stack, client, embed_app, texts_by_subject | {f"largest-{max_memories}": large_texts})
        small_base_code, large_base_code = (
            ensure_knowledge_base(stack, client, small_texts),
            ensure_knowledge_base(stack, client, large_texts),
        )
    small_owners = [
        (create_token(embed_app, subject), owner_texts)
        for subject, owner_texts in list(texts_by_subject.items())[: arguments.queries]
    ]
    large_owner = [(create_token(embed_app, f"largest-{max_memories}"), large_texts)] * arguments.queries
    random.seed(1)
    compare_latency(stack, "warm-up", large_owner[:50], large_base_code, large_texts)
    compare_latency(
        stack,
        f"owners of {memories_per_owner}, their first recall",
        small_owners,
        small_base_code,
        small_texts,
    )
    compare_latency(stack, f"owners of {memories_per_owner}", small_owners, small_base_code, small_texts)
    compare_latency(stack, f"the owner of {max_memories:,}", large_owner, large_base_code, large_texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--texts", type=Path, help="directory with corpus.jsonl or corpus.jsonl.xz")
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("recall_questions.tsv"))
    parser.add_argument("--owners", type=int, default=1000)
    parser.add_argument("--each", type=int, default=100)
    parser.add_argument("--largest", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=500)
    arguments = parser.parse_args()
    with run_stack(arguments.home) as stack:
        embed_app = ensure_embed_app(stack)
        measure_quality(stack, embed_app, arguments.questions)
        if arguments.texts:
            measure_latency(stack, embed_app, arguments)


if __name__ == "__main__":
    main()
