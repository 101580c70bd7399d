"""Compares memory recall with Mem0's open-source library on the conversations of LoCoMo.

    python benchmarks/locomo.py --home DIR CONVERSATIONS.json [--peer-python PATH/TO/python] [--conversations 3 4]

Each turn is one memory. Mem0 uses the same embedding model, and runs in two modes: `vector` as installed by default,
and `hybrid` with its optional BM25 and spaCy. `recall_peer.py` lists its packages. Adversarial questions, which have
no answer, are left out.
"""

import argparse
import contextlib
import csv
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from recall import create_token, ensure_embed_app
from search_support.stack import format_percentiles, run_stack

from citewell import Client
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.wire import generate_id
from citewell_gateway.local_models.registry import load_built_in_manifests

_ADVERSARIAL_CATEGORY = 5
_PEER_MODES = ("vector", "hybrid")
# Returns the recalled texts, and the latency in milliseconds.
Recall = Callable[..., tuple[list[str], float]]


@contextlib.contextmanager
def run_peer(python_path: Path, mode: str) -> Iterator[Callable[..., Any]]:
    manifest = load_built_in_manifests()[DEFAULT_EMBEDDING_INSTANCE]
    # float32 is faster than the checkpoint's bfloat16 on processors without instructions for that type.
    dtype = "bfloat16" if "_bf16" in Path("/proc/cpuinfo").read_text() else "float32"
    options = {"revision": manifest.revision, "device": "cpu", "model_kwargs": {"dtype": dtype}}
    with tempfile.TemporaryDirectory() as directory:
        script_path = Path(__file__).with_name("recall_peer.py")
        command = [python_path, "-P", script_path, directory, mode, manifest.repository, json.dumps(options)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def call_peer(**request: object) -> Any:
                print(json.dumps(request), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield call_peer


def read_turns(conversation: dict[str, Any]) -> dict[str, tuple[str, datetime]]:
    """Return the text and time of each turn, keyed by its id."""
    turns = {}
    for key, session in conversation.items():
        if isinstance(session, list):
            said_at = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            )
            turns |= {
                turn["dia_id"]: (f"{turn['speaker']}: {turn['text']}".strip(), said_at) for turn in session
            }
    return turns


def list_unrelated_questions(other_samples: list[dict[str, Any]]) -> list[str]:
    with Path(__file__).with_name("recall_questions.tsv").open(encoding="utf-8") as lines:
        questions = [row[1] for row in csv.reader(lines, delimiter="\t") if not row[0]]
    return questions + [item["question"] for sample in other_samples for item in sample["qa"][::40]]


def list_questions(
    sample: dict[str, Any], turns: dict[str, tuple[str, datetime]]
) -> list[tuple[str, set[str]]]:
    """Return each answerable question with the texts of its evidence turns."""
    questions = []
    for item in sample["qa"]:
        evidence = {turns[key][0] for key in re.findall(r"D\d+:\d+", str(item["evidence"])) if key in turns}
        if evidence and item["category"] != _ADVERSARIAL_CATEGORY:
            questions.append((item["question"], evidence))
    return questions


def store_turns(client: Client, turns: list[tuple[str, datetime]]) -> Recall:
    for text, said_at in turns:
        client.embed_memories.create(text, valid_from=said_at)

    def recall_texts(query: str) -> tuple[list[str], float]:
        started = time.perf_counter()
        result = client.embed_memories.recall(query)
        if result.partial:
            raise SystemExit("A recall was partial.")
        return [memory.content for memory in result.items], (time.perf_counter() - started) * 1000

    while client.embed_memories.recall("ready?", min_relevance=0).partial:
        time.sleep(1)
    return recall_texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a JSON file in the format of locomo10.json")
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--conversations", type=int, nargs="+", help="indices from 0; the default is all")
    arguments = parser.parse_args()
    samples = json.loads(arguments.data.read_bytes())
    results: dict[str, dict[str, list[float]]] = {}
    with contextlib.ExitStack() as exit_stack:
        peers = {
            f"Mem0 ({mode})": exit_stack.enter_context(run_peer(arguments.peer_python, mode))
            for mode in (_PEER_MODES if arguments.peer_python else ())
        }
        stack = exit_stack.enter_context(run_stack(arguments.home))
        embed_app = ensure_embed_app(stack)
        for index in arguments.conversations or range(len(samples)):
            turns, owner = read_turns(samples[index]["conversation"]), generate_id()
            client = exit_stack.enter_context(Client(stack.url, create_token(embed_app, owner)))
            systems = {"Citewell": store_turns(client, list(turns.values()))}
            for name, call_peer in peers.items():
                call_peer(owner=owner, add=[text for text, _ in turns.values()])
                systems[name] = partial(call_peer, owner=owner)
            unrelated_questions = list_unrelated_questions(samples[:index] + samples[index + 1 :])
            # The systems do not alternate per question, because an encoder's threads keep spinning after a call.
            for name, recall_texts in systems.items():
                result = results.setdefault(name, {"recall": [], "empty": [], "latency": []})
                result["empty"] += [not recall_texts(query=question)[0] for question in unrelated_questions]
                for question, evidence in list_questions(samples[index], turns):
                    texts, milliseconds = recall_texts(query=question)
                    result["recall"].append(len(evidence.intersection(texts)) / len(evidence))
                    result["latency"].append(milliseconds)
    for name, result in results.items():
        print(
            f"{name}: recall@10 {fmean(result['recall']):.3f} of {len(result['recall'])} questions; "
            f"empty for {fmean(result['empty']):.2f} of {len(result['empty'])} unrelated questions; "
            f"{format_percentiles(result['latency'])}"
        )
    for name in peers:
        ratio = median(results["Citewell"]["latency"]) / median(results[name]["latency"])
        print(f"p50 relative to {name}: {ratio:.2f}")


if __name__ == "__main__":
    main()
