"""Turns the questions whose answers were rated unhelpful into evaluation questions."""

import json
from pathlib import Path

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.evaluation.questions import read_questions
from citewell_contracts.knowledge.hits import LIST_QUESTIONS, ListQuestions

# The longest period that the route accepts. The knowledge base's `hitLogDays` limits it further.
_PERIOD_DAYS = 3650


def append_unhelpful_questions(client: Client, kb_code: str, path: Path) -> int:
    """Append the rated questions that the JSON Lines file `path` lacks, without labels. Return their count."""
    content = path.read_bytes() if path.is_file() else b""
    has_questions = bool(content.strip())
    if path.suffix != ".jsonl" or (
        has_questions and not content.decode("utf-8-sig", "replace").lstrip().startswith("{")
    ):
        raise CommandError(f"--add-unhelpful requires a .jsonl file in UTF-8, which {path} is not.")
    known_questions = {question.question for question in read_questions(path)} if has_questions else set()
    request = ListQuestions(kb_code=kb_code, kind="unhelpful", days=_PERIOD_DAYS, limit=1000)
    records = [
        {"question": item.question, "answerable": None, "answers": [], "comments": item.comments}
        for item in client.each(LIST_QUESTIONS, request)
        if item.question not in known_questions
    ]
    with path.open("a", encoding="utf-8") as file:
        if has_questions and not content.endswith(b"\n"):
            file.write("\n")
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return len(records)
