"""Runs the peer systems on Citewell's passages and queries."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import citewell_gateway
from citewell_cli.launcher.stack import LocalStack
from citewell_gateway.onnx.model import MAX_QUERY_THREADS


class PeerClient:
    """A client of the `peers.py` subprocess. Results are keyed by peer name."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        # Passages per second, or None if the vectors were supplied or cached by an earlier run.
        self.import_rates: dict[str, float | None] = json.loads(process.stdout.readline())

    def search(
        self, queries: Sequence[str], limit: int, *, uses_citewell_encoder: bool = False
    ) -> dict[str, dict[str, list[Any]]]:
        return self._send_request(queries=queries, limit=limit, uses_citewell_encoder=uses_citewell_encoder)

    def measure_throughput(self, queries: Sequence[str], limit: int, clients: int) -> dict[str, float]:
        return self._send_request(queries=queries, limit=limit, clients=clients)

    def _send_request(self, **request: object) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextmanager
def run_peers(
    python: Path,
    stack: LocalStack,
    name: str,
    texts: Sequence[str],
    vectors: NDArray[np.float32] | None = None,
) -> Iterator[PeerClient]:
    """Start `peers.py`, which caches its indexes under `name` and embeds `texts` if `vectors` is None."""
    job_directory = stack.home / "peers" / name
    job_directory.mkdir(parents=True, exist_ok=True)
    chinese_fraction = np.mean(
        [any("一" <= character <= "鿿" for character in text) for text in texts[:2000]]
    )
    language = "chinese" if chinese_fraction > 0.9 else "english" if chinese_fraction < 0.1 else "mixed"
    model_directory = Path(stack.build_environment("gateway")["CITEWELL_MODEL_DIR"])
    graph_path = max(model_directory.glob("local-embedding-????????????/*.onnx"), key=os.path.getmtime)
    encoder_options = {"graph_path": str(graph_path), "thread_count": min(os.cpu_count(), MAX_QUERY_THREADS)}
    (job_directory / "job.json").write_text(
        json.dumps({"texts": texts, "language": language, **encoder_options})
    )
    source_directory = Path(citewell_gateway.__file__).parents[1]
    if vectors is not None:
        np.save(job_directory / "vectors.npy", vectors)
    database_url = stack.postgres.create_database("peers", stack.keys.passwords["knowledge"], vectors=True)
    with subprocess.Popen(
        [python, "-P", Path(__file__).with_name("peers.py"), job_directory],
        env=os.environ | {"PEER_DATABASE_URL": database_url, "PYTHONPATH": str(source_directory)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield PeerClient(process)
