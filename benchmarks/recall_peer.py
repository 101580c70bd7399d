"""The Mem0 baseline of `locomo.py`. Answers each JSON line on stdin with one JSON line on stdout.

Its environment needs `mem0ai[nlp]`, `sentence-transformers`, `fastembed`, `bm25s` and spaCy's `en_core_web_sm`.
"""

import json
import os
import sys
import time

directory, mode, model_name, model_options = sys.argv[1:]
os.environ["MEM0_TELEMETRY"] = "False"
os.environ["MEM0_DIR"] = directory
# Mem0 creates an LLM client at start-up, although `infer=False` never calls it.
os.environ["OPENAI_API_KEY"] = "unused"
if mode == "vector":
    # As in Mem0's default installation, these imports fail, which disables lemmas, entities and BM25.
    sys.modules.update(spacy=None, fastembed=None)

from mem0 import Memory  # noqa: E402


def create_bm25_encoder():
    """Return Mem0's BM25 encoder with NLTK's stop words, so that it does not download a list."""
    import en_core_web_sm  # noqa: F401 Without it, Mem0 would continue without lemmas.
    from bm25s.stopwords import STOPWORDS_EN_PLUS
    from fastembed import SparseTextEmbedding

    return SparseTextEmbedding("Qdrant/bm25", specific_model_path=directory, stopwords=set(STOPWORDS_EN_PLUS))


def main():
    embedder = {"model": model_name, "embedding_dims": 384, "model_kwargs": json.loads(model_options)}
    store = {"path": f"{directory}/qdrant", "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": embedder},
            "vector_store": {"provider": "qdrant", "config": store},
        }
    )
    if mode == "hybrid":
        memory.vector_store._bm25_encoder = create_bm25_encoder()
    for line in sys.stdin:
        request, started = json.loads(line), time.perf_counter()
        for text in request.get("add", []):
            memory.add(text, user_id=request["owner"], infer=False)
        results = []
        if query := request.get("query"):
            results = memory.search(query, filters={"user_id": request["owner"]}, top_k=10)["results"]
        milliseconds = (time.perf_counter() - started) * 1000
        print(json.dumps([[result["memory"] for result in results], milliseconds]), flush=True)


if __name__ == "__main__":
    main()
