"""Reads evaluation questions with their relevance labels and expected answers."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Self

import chardet
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from citewell_cli.errors import CommandError
from citewell_cli.evaluation.matching import extract_alphanumerics
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.search import Query

_LABEL_FIELDS = {"files", "answers", "must_contain", "evidence", "answerable"}
# An answer may quote only the start of an evidence sentence.
_EVIDENCE_PREFIX_LENGTH = 60


def _split_cell(text: str) -> list[str]:
    return [item.strip() for item in text.split(";") if item.strip()]


class Question(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: Query
    # The relevance grade of each relevant file. `file` is short for one such file.
    files: dict[str, float] = {}
    file: str | None = None
    # "file" limits the question to `file`, through `filter`.
    scope: str | None = None
    filter: SearchFilter | None = None
    # None marks a question that is not labelled yet.
    answerable: bool | None = None
    # Three notations of the expected text, in order of precedence.
    must_contain: list[list[str]] = []
    answers: list[str] = []
    evidence: list[str] = []
    all_required: bool = False

    @property
    def expected(self) -> list[list[str]]:
        """The alternative answers. A correct text contains all strings of one of them."""
        if self.must_contain:
            return self.must_contain
        if self.answers:
            return [self.answers] if self.all_required else [[answer] for answer in self.answers]
        return [[extract_alphanumerics(sentence)[:_EVIDENCE_PREFIX_LENGTH]] for sentence in self.evidence]

    @model_validator(mode="before")
    @classmethod
    def _require_label_field(cls, record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        if not record.keys() & _LABEL_FIELDS:
            raise ValueError("it needs `files` or `answers`, which are empty if it is unanswerable")
        # An empty CSV cell is an omitted field, and only an explicit null leaves `answerable` undecided.
        return {
            name: value
            for name, value in record.items()
            if value or value is False or (name, value) == ("answerable", None)
        }

    @model_validator(mode="after")
    def _infer_labels(self) -> Self:
        if self.file and self.answerable is not False:
            self.files.setdefault(self.file, 1)
        has_label = bool(self.files or self.expected)
        if self.answerable is None and (has_label or "answerable" not in self.model_fields_set):
            self.answerable = has_label
        return self

    @field_validator("answers", mode="before")
    @classmethod
    def _parse_answers(cls, answers: Any) -> Any:
        return _split_cell(answers) if isinstance(answers, str) else answers

    @field_validator("files", mode="before")
    @classmethod
    def _parse_labels(cls, files: Any) -> Any:
        """Convert a list of names, or a string of names separated by ";", to labels with grade 1."""
        if isinstance(files, str):
            files = _split_cell(files)
        return dict.fromkeys(map(str, files), 1) if isinstance(files, list) else files

    @field_validator("files")
    @classmethod
    def _drop_irrelevant_files(cls, files: dict[str, float]) -> dict[str, float]:
        return {name: grade for name, grade in files.items() if grade > 0}


def read_questions(path: Path) -> list[Question]:
    """Read a JSON, JSON Lines or CSV file, or a directory with `questions.jsonl` or in the BEIR layout."""
    if (path / "questions.jsonl").is_file():
        path /= "questions.jsonl"
    questions = []
    try:
        for record in _read_beir_records(path) if path.is_dir() else _read_records(path):
            questions.append(Question.model_validate(record))
    except ValidationError as error:
        field_error = error.errors()[0]
        location = f"`{'.'.join(map(str, field_error['loc']))}`: " if field_error["loc"] else ""
        message = field_error["msg"].removeprefix("Value error, ")
        raise CommandError(f"Question {len(questions) + 1} of {path}: {location}{message}.") from error
    except (OSError, ValueError, KeyError, csv.Error) as error:
        raise CommandError(f"Cannot read question {len(questions) + 1} of {path}: {error}") from error
    if not questions:
        raise CommandError(f"{path} contains no questions.")
    return questions


def resolve_labels(questions: Iterable[Question], file_ids_by_name: Mapping[str, str]) -> list[Question]:
    """Replace each label with a file's full name. A label is a full name, or a unique base name or stem."""
    full_names, full_names_by_alias = file_ids_by_name.keys(), defaultdict(list)
    for name in full_names:
        for alias in {PurePosixPath(name).name, PurePosixPath(name).stem}:
            full_names_by_alias[alias].append(name)

    def resolve_label(label: str) -> str:
        matches = [label] if label in full_names else full_names_by_alias[label]
        if len(matches) == 1:
            return matches[0]
        problem = (
            f"could be {' or '.join(sorted(matches)[:3])}"
            if matches
            else "is not a file of the knowledge base"
        )
        raise CommandError(f"The label {label!r} {problem}. Use the file's full name in the knowledge base.")

    def resolve_question(question: Question) -> Question:
        resolved_question = question.model_copy()
        resolved_question.files = {resolve_label(label): grade for label, grade in question.files.items()}
        if question.scope == "file" and question.file:
            resolved_question.filter = SearchFilter(file_ids=[file_ids_by_name[resolve_label(question.file)]])
        return resolved_question

    return list(map(resolve_question, questions))


def _read_records(path: Path) -> Iterator[Any]:
    content = path.read_bytes()
    detection = chardet.detect(
        content, max_bytes=len(content) + 1, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    text = content.decode(detection["encoding"] or "utf-8").lstrip("\ufeff").strip()
    if text.startswith("["):
        yield from json.loads(text)
    elif text.startswith("{"):
        yield from (json.loads(line) for line in text.split("\n") if line.strip())
    else:
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        rows = (row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if any(map(str.strip, row)))
        header = [name.strip().lower() for name in next(rows, [])]
        for row in rows:
            yield dict(zip(header, row + [""] * len(header), strict=False))


def _read_beir_records(directory: Path) -> Iterator[Any]:
    qrels_path = directory / "qrels/test.tsv"
    if not qrels_path.exists():
        qrels_path = directory / "qrels.tsv"
    grades_by_query_id: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for row in _read_records(qrels_path):
        grades_by_query_id[row["query-id"]][row["corpus-id"]] = float(row["score"])
    for query in _read_records(directory / "queries.jsonl"):
        if query["_id"] in grades_by_query_id:
            yield {"question": query["text"], "files": grades_by_query_id[query["_id"]]}
    if (unanswerable_path := directory / "unanswerable.jsonl").exists():
        yield from ({"question": query["text"], "files": {}} for query in _read_records(unanswerable_path))
