"""Converts data sets in BEIR format to uploadable files."""

import json
import lzma
import tempfile
from pathlib import Path

from citewell_knowledge.index.segments import build_document_segments
from citewell_knowledge.parsers.markdown import parse_markdown
from citewell_knowledge.parsers.options import ParseOptions


def read_documents(directory: Path) -> list[dict[str, str]]:
    compressed_path = directory / "corpus.jsonl.xz"
    with (
        lzma.open(compressed_path)
        if compressed_path.exists()
        else (directory / "corpus.jsonl").open("rb") as lines
    ):
        return [json.loads(line) for line in lines]


def build_markdown_files(directory: Path) -> list[tuple[str, bytes]]:
    """Build one file per non-empty document, with its id as the file name and its title as the heading."""
    return [
        (
            f"{document['_id']}.md",
            ((f"# {document['title']}\n\n" if document.get("title") else "") + document["text"]).encode(),
        )
        for document in read_documents(directory)
        if document["text"].strip()
    ]


def build_parent_passages(files: list[tuple[str, bytes]]) -> list[tuple[str, str]]:
    """Chunk `files` as Citewell does, and return (file name, title and text) pairs for the peers."""
    passages = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "document.md"
        for name, content in files:
            path.write_bytes(content)
            for segment in build_document_segments(parse_markdown(path, ParseOptions())):
                has_title = segment.text.startswith(segment.context)
                passages.append((name, segment.text if has_title else f"{segment.context}\n{segment.text}"))
    return passages
