"""Converts XQuAD from the BEIR layout to documents and questions. Odd articles are left out, to be unanswerable.

python benchmarks/build_answer_set.py DATA/xquad-en OUTPUT/xquad-en
"""

import argparse
import json
from pathlib import Path

from search_support.corpora import read_documents

ANSWERABLE_STEP, UNANSWERABLE_STEP = 7, 20


def get_article_number(document_id: str) -> int:
    return int(document_id.partition("-")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    articles: dict[int, list[str]] = {}
    for document in read_documents(arguments.directory):
        articles.setdefault(get_article_number(document["_id"]), [f"# {document['title']}"]).append(
            document["text"]
        )
    (arguments.output_directory / "documents").mkdir(parents=True)
    for number, paragraphs in articles.items():
        if number % 2 == 0:
            (arguments.output_directory / "documents" / f"{number}.md").write_text(
                "\n\n".join(paragraphs), "utf-8"
            )
    rows = (line.split("\t") for line in (arguments.directory / "qrels.tsv").read_text().splitlines()[1:])
    is_answerable = {query_id: get_article_number(document_id) % 2 == 0 for query_id, document_id, _ in rows}
    queries = list(map(json.loads, (arguments.directory / "queries.jsonl").read_bytes().splitlines()))
    questions = [
        {
            "question": query["text"],
            "answerable": answerable,
            "answers": query["metadata"]["answers"] if answerable else [],
        }
        for answerable, step in ((True, ANSWERABLE_STEP), (False, UNANSWERABLE_STEP))
        for query in [query for query in queries if is_answerable[query["_id"]] == answerable][::step]
    ]
    (arguments.output_directory / "questions.jsonl").write_text(
        "".join(f"{json.dumps(item)}\n" for item in questions)
    )


if __name__ == "__main__":
    main()
