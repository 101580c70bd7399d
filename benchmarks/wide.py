"""Times the features through REST, the SDK, the command line, MCP and Dify's route, on small and large inputs.

    python benchmarks/wide.py --home DIR [--scale 1.0] [--only interfaces bases lists huge]

At scale 1 there are 1,000 bases, 10,000 files, users, memories and conversations, 100,000 audit events and logged
searches, and one file of 10 MB. Texts are generated, and long lists are copies of one row. Each output line shows
an operation's latency and its server and client CPU time. The stack's data is deleted from DIR afterwards.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
from search_support.row_copies import duplicate_file, duplicate_row
from search_support.stack import format_percentiles, get_cpu_seconds, import_files, run_stack

from citewell import Client
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.documents import generate_paragraph

BASES_PATH = "/ai/knowledge/kb"
_MIN_ROUNDS, _MAX_ROUNDS, _SECONDS_PER_OPERATION = 3, 40, 1.0
_MCP_INITIALIZE_PARAMS = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "wide", "version": "1"},
}


def build_rpc_request(method: str, **parameters: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}


class FeatureBenchmark:
    def __init__(self, stack: LocalStack, scale: float) -> None:
        self.stack, self.scale = stack, scale
        self.sdk = Client(stack.url, stack.api_key)
        headers = {
            "authorization": f"Bearer {stack.api_key}",
            "accept": "application/json, text/event-stream",
        }
        self.http = httpx.Client(base_url=stack.url, headers=headers, timeout=120, trust_env=False)
        self.environment = os.environ | {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": stack.api_key}
        self.rng = random.Random(1)
        self.texts = [generate_paragraph(self.rng) for _ in range(100)]

    def measure_interfaces(self) -> None:
        self.import_texts("small", self.texts)
        self.time_operation("REST search", lambda: self.search_rest(["small"]))
        self.time_operation("SDK search", lambda: self.sdk.search("small", self.generate_query()))
        self.time_operation("CLI search", lambda: self.run_cli("search", "small", self.generate_query()))
        self.time_operation(
            "MCP search",
            lambda: self.call_mcp_tool(["small"], "search_local_memory", query=self.generate_query()),
        )
        self.time_operation("Dify search", lambda: self.search_dify("small"))
        self.time_operation("REST ask", self.ask_rest)
        self.time_operation("SDK ask", lambda: self.sdk.ask("small", self.generate_query()))
        self.time_operation("CLI ask", lambda: self.run_cli("ask", "small", self.generate_query()))
        self.time_operation("CLI mcp, until its first reply", self.start_mcp_server)
        for length in (1000, 8000):
            self.time_operation(
                f"REST search, {length} characters", lambda n=length: self.search_rest(["small"], n)
            )
            self.time_operation(f"REST ask, {length} characters", lambda n=length: self.ask_rest(n))

    def measure_many_bases(self) -> None:
        codes = [f"base-{number:04}" for number in range(self.scale_count(1000))]
        pending_codes = iter(codes)
        self.time_operation(
            "SDK create a base", lambda: self.sdk.create_base(next(pending_codes)), rounds=len(codes)
        )
        self.time_pagination(f"{len(codes)} bases", BASES_PATH)
        self.time_operation("find a base by name", lambda: self.get_json(BASES_PATH, query="0099"))
        texts = dict(zip(codes, self.texts, strict=False))
        uploaded = {code: self.sdk.upload(code, text.encode(), "only.txt") for code, text in texts.items()}
        for code, file in uploaded.items():
            self.sdk.wait(code, file.id)
        self.time_operation("MCP tools/list", lambda: self.post_json("/mcp", build_rpc_request("tools/list")))
        for selected_codes in (codes[:1], codes[:20], codes[:100]):
            self.time_operation(
                f"REST search, {len(selected_codes)} of the bases",
                lambda selected_codes=selected_codes: self.search_rest(selected_codes),
            )
            self.time_operation(
                f"MCP search, {len(selected_codes)} of the bases",
                lambda selected_codes=selected_codes: self.call_mcp_tool(
                    selected_codes, "search_local_memory", query=self.generate_query()
                ),
            )
        self.time_operation(
            "MCP list_knowledge, the last base", lambda: self.call_mcp_tool(codes[-1:], "list_knowledge")
        )

    def measure_long_lists(self) -> None:
        database_urls, row_count, event_count = (
            self.stack.database_urls,
            self.scale_count(10_000),
            self.scale_count(100_000),
        )
        files_path = f"{BASES_PATH}/files/files"
        self.import_texts("files", self.texts[:1])
        self.post_json("/ai/knowledge/search", {"bases": ["files"], "query": self.texts[0]})
        duplicate_file(database_urls["knowledge"], self.get_json(files_path)["items"][0]["id"], row_count)
        self.time_pagination(f"{row_count} files", files_path)
        self.time_operation("1,000 files in one page", lambda: self.get_json(files_path, limit=1000))
        self.time_operation("find a file by name", lambda: self.get_json(files_path, query="/999."))
        self.time_operation("failed files, empty result", lambda: self.get_json(files_path, status="FAILED"))
        self.time_operation("folders", lambda: self.get_json(f"{BASES_PATH}/files/folders"))
        self.time_operation("file counts", lambda: self.get_json(f"{BASES_PATH}/files/file-counts"))
        self.time_operation(
            "MCP list_knowledge, files",
            lambda: self.call_mcp_tool(["files"], "list_knowledge", sourceId="files"),
        )
        name_condition = {"name": "document_name", "comparison_operator": "is", "value": "text-0.txt"}
        self.time_operation(
            "Dify search with a condition", lambda: self.search_dify("files", conditions=[name_condition])
        )

        hit_log_overrides = f"'id', -n, 'question', concat('Question ', mod(n, {row_count}))"
        base_id = self.get_json(f"{BASES_PATH}/files")["id"]
        duplicate_row(
            database_urls["knowledge"],
            "hit_log",
            event_count,
            hit_log_overrides,
            "base_id = %(base)s",
            base=base_id,
        )
        self.time_operation(
            f"{event_count} logged searches, summary",
            lambda: self.get_json(f"{BASES_PATH}/files/hits/summary"),
        )
        self.time_operation(
            "most retrieved segments", lambda: self.get_json(f"{BASES_PATH}/files/hits/segments")
        )
        self.time_pagination("questions asked", f"{BASES_PATH}/files/hits/questions")
        self.time_pagination("files without a hit", f"{BASES_PATH}/files/hits/files")

        id_override = "'id', template.id || n"
        self.post_json("/api/me/memories", {"content": self.texts[0]})
        self.post_json("/ai/conversations", {"title": "One of many"})
        duplicate_row(database_urls["control"], "memory", row_count, id_override)
        duplicate_row(
            database_urls["control"],
            "user_account",
            row_count,
            f"{id_override}, 'username', concat('user', n)",
        )
        duplicate_row(database_urls["control"], "audit_event", event_count, id_override)
        duplicate_row(database_urls["runtime"], "conversation", row_count, id_override)
        self.time_pagination(f"{row_count} memories", "/api/me/memories")
        self.time_pagination(f"{row_count} users", "/api/users")
        self.time_pagination(f"{row_count} conversations", "/ai/conversations")
        self.time_pagination(f"{event_count} audit events", "/api/audit")
        self.time_operation(
            "audit events of one resource", lambda: self.get_json("/api/audit", resource="absent")
        )
        self.time_operation(
            "audit export", lambda: self.http.get("/api/audit/export").raise_for_status(), rounds=1
        )

    def measure_large_file(self) -> None:
        # Embedding the file would take about 15 minutes, and this part does not read vectors.
        self.post_json(f"/api/models/local/{DEFAULT_EMBEDDING_INSTANCE}/stop", {})
        text = "\n\n".join(generate_paragraph(self.rng) for _ in range(self.scale_count(28_000)))
        label = f"one file of {len(text) / 1e6:.1f} MB, imported without vectors"
        self.time_operation(label, lambda: self.import_texts("huge", [text]), rounds=1)
        file = self.get_json(f"{BASES_PATH}/huge/files")["items"][0]
        path = f"{BASES_PATH}/huge/files/{file['id']}"
        uri = self.get_json(f"{path}/segments")["items"][0]["sourceUri"]
        self.time_operation("its record", lambda: self.get_json(path))
        self.time_operation("its download", lambda: self.http.get(f"{path}/original").raise_for_status())
        self.time_pagination(f"its {file['segments']} segments", f"{path}/segments")
        self.time_operation(
            "its text, read for the first time", lambda: self.get_json(f"{path}/text"), rounds=1
        )
        for position, offset in (("start", 0), ("end", len(text) - 4000)):
            self.time_operation(
                f"its text at the {position}",
                lambda offset=offset: self.get_json(f"{path}/text", offset=offset, limit=4000),
            )
            self.time_operation(
                f"its source at the {position}",
                lambda offset=offset: self.get_json("/ai/knowledge/source", uri=uri, offset=offset),
            )
        self.time_pagination("segments without a hit", f"{BASES_PATH}/huge/hits/segments", kind="neverHit")

    def time_operation(self, label: str, operation: Callable[[], object], rounds: int | None = None) -> None:
        """Time `rounds` calls of `operation`. If `rounds` is None, warm up and repeat for about a second."""
        if rounds is None:
            operation()
        server_cpu, client_cpu, latencies = self.get_server_cpu_seconds(), sum(os.times()[:4]), list[float]()
        while len(latencies) < (rounds or _MAX_ROUNDS):
            started = time.perf_counter()
            operation()
            latencies.append((time.perf_counter() - started) * 1000)
            if (
                rounds is None
                and len(latencies) >= _MIN_ROUNDS
                and sum(latencies) > _SECONDS_PER_OPERATION * 1000
            ):
                break
        client_cpu = (sum(os.times()[:4]) - client_cpu) * 1000 / len(latencies)
        server_cpu = (self.get_server_cpu_seconds() - server_cpu) * 1000 / len(latencies)
        print(
            f"{label:<48} {format_percentiles(latencies):<32} "
            f"CPU: server {server_cpu:.0f} ms, client {client_cpu:.0f} ms",
            flush=True,
        )

    def get_server_cpu_seconds(self) -> float:
        return sum(
            cpu_seconds
            for name, cpu_seconds in get_cpu_seconds(self.stack).items()
            if not name.endswith("-worker")
        )

    def time_pagination(self, label: str, path: str, **query: Any) -> None:
        self.time_operation(f"{label}, first page", lambda: self.get_json(path, **query))
        cursors = [""]
        while cursor := self.get_json(path, **query, limit=self.scale_count(450), cursor=cursors[-1])[
            "nextCursor"
        ]:
            cursors.append(cursor)
        # Use the second-to-last page, because the last one may be incomplete.
        if len(cursors) > 2:
            self.time_operation(
                f"{label}, deep page", lambda: self.get_json(path, **query, cursor=cursors[-2])
            )

    def scale_count(self, full_count: int) -> int:
        return max(round(full_count * self.scale), 1)

    def generate_query(self, length: int = 60) -> str:
        """Return a prefix of an indexed text plus a random suffix, which prevents cache hits."""
        random_paragraphs = (generate_paragraph(self.rng) for _ in range(length // 50))
        return " ".join([self.rng.choice(self.texts)[:50], *random_paragraphs])[:length]

    def import_texts(self, code: str, texts: list[str]) -> None:
        import_files(self.sdk, code, [(f"text-{n}.txt", text.encode()) for n, text in enumerate(texts)])

    def get_json(self, path: str, **query: Any) -> Any:
        return self.http.get(path, params=query).raise_for_status().json()

    def post_json(self, path: str, body: object, **query: Any) -> Any:
        return self.http.post(path, json=body, params=query).raise_for_status().json()

    def search_rest(self, codes: list[str], length: int = 60) -> None:
        if self.post_json("/ai/knowledge/search", {"bases": codes, "query": self.generate_query(length)})[
            "partial"
        ]:
            raise SystemExit("A search was partial.")

    def ask_rest(self, length: int = 60) -> None:
        self.post_json("/ai/rag/query", {"bases": ["small"], "question": self.generate_query(length)})

    def search_dify(self, code: str, **condition: Any) -> None:
        self.post_json(
            "/dify/retrieval",
            {"knowledge_id": code, "query": self.generate_query(), "metadata_condition": condition},
        )

    def call_mcp_tool(self, codes: list[str], name: str, **arguments: Any) -> None:
        result = self.post_json(
            "/mcp", build_rpc_request("tools/call", name=name, arguments=arguments), bases=codes
        )["result"]
        if result["isError"]:
            raise SystemExit(f"{name} failed: {result['structuredContent']}")

    def run_cli(self, *arguments: str) -> None:
        command = [sys.executable, "-m", "citewell_cli", *arguments]
        subprocess.run(command, env=self.environment, stdout=subprocess.DEVNULL, check=True)

    def start_mcp_server(self) -> None:
        command, pipe = [sys.executable, "-m", "citewell_cli", "mcp"], subprocess.PIPE
        with subprocess.Popen(command, env=self.environment, stdin=pipe, stdout=pipe, text=True) as process:
            print(
                json.dumps(build_rpc_request("initialize", **_MCP_INITIALIZE_PARAMS)),
                file=process.stdin,
                flush=True,
            )
            if "result" not in json.loads(process.stdout.readline()):
                raise SystemExit("citewell mcp returned no result for the initialize request.")


# Parts run in this order, because the last one stops the embedding model.
PARTS = {
    "interfaces": FeatureBenchmark.measure_interfaces,
    "bases": FeatureBenchmark.measure_many_bases,
    "lists": FeatureBenchmark.measure_long_lists,
    "huge": FeatureBenchmark.measure_large_file,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--home", type=Path, required=True, help="start a stack in a temporary subdirectory of this directory"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the large inputs")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    arguments.home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.home) as home, run_stack(Path(home)) as stack:
        benchmark = FeatureBenchmark(stack, arguments.scale)
        for part in filter(arguments.only.__contains__, PARTS):
            started = time.perf_counter()
            PARTS[part](benchmark)
            print(f"({part}: {time.perf_counter() - started:.0f} s)\n")


if __name__ == "__main__":
    main()
