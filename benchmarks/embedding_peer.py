"""The sentence-transformers baseline of `embedding_speed`. Reads JSON from stdin and writes JSON to stdout."""

import json
import sys
import time
from statistics import median

import torch
from sentence_transformers import SentenceTransformer


def measure_cpu_seconds(model, texts):
    start_time = time.process_time()
    model.encode(texts)
    return time.process_time() - start_time


def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(1)
    # The default dtype, and float32, which is the accuracy reference and is faster on some processors.
    results = {}
    for name, options in {"as loaded": {}, "float32": {"dtype": torch.float32}}.items():
        model = SentenceTransformer(
            job["repository"], revision=job["revision"], device="cpu", model_kwargs=options
        )
        model.encode(job["passages"][:4])
        start_time = time.process_time()
        vectors = model.encode(job["passages"])
        results[name] = {
            "passage_seconds": time.process_time() - start_time,
            "query_seconds": median(measure_cpu_seconds(model, [query]) for query in job["queries"]),
            "vectors": vectors.tolist() + model.encode(job["queries"]).tolist(),
        }
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
