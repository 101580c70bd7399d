"""Applies an editor's changes to the text that a newer parser extracts from the same original."""

import asyncio
import re
from itertools import pairwise

from citewell_common.context import AppContext
from citewell_knowledge.files.artifacts import load_document
from citewell_knowledge.ingestion.repository import list_earlier_artifacts
from citewell_knowledge.models.files import Revision
from citewell_knowledge.parsers.characters import UNSPACED_SCRIPT_RANGES
from citewell_knowledge.parsers.document import Document, ParseWarning
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.line_alignment import find_anchor_lines
from citewell_knowledge.storage.blobs import BlobStore

_TOKEN_PATTERN = re.compile(rf"(?=\w)[{UNSPACED_SCRIPT_RANGES}]|[^\W{UNSPACED_SCRIPT_RANGES}]+")
_NOT_MERGED_WARNING = ParseWarning(
    code="EDITS_NOT_MERGED",
    detail="The edits could not be applied to the newer parser's text, so the edited text is unchanged. "
    "To use the new text, reparse the file with `discardEdits`.",
)


async def reapply_edits(app: AppContext, revision: Revision, document: Document) -> Document | ParseError:
    """Return `document`, which was parsed for the edited `revision`, with the edits of its predecessors."""
    async with app.db.begin_snapshot() as session:
        artifacts = await list_earlier_artifacts(session, revision)
    edited_ids = [artifact.id for is_edited, artifact in artifacts if is_edited]
    if not edited_ids:
        return ParseError("NO_EXTRACTED_TEXT", "The edited text has expired. Reparse with `discardEdits`.")
    # A rollback repeats an artifact, and its base precedes the first occurrence.
    edit_index = [artifact.id for _, artifact in artifacts].index(edited_ids[-1])
    unedited_artifacts = [artifact for is_edited, artifact in artifacts[:edit_index] if not is_edited]
    blobs = app.get_singleton(BlobStore)
    edited = await load_document(blobs, artifacts[edit_index][1])
    base = await load_document(blobs, unedited_artifacts[-1]) if unedited_artifacts else None
    return await asyncio.to_thread(_merge_documents, base, edited, document)


def _merge_documents(base: Document | None, edited: Document, reparsed: Document) -> Document | ParseError:
    text = base and merge_texts(base.text, edited.text, reparsed.text)
    if not text:
        warnings = [*edited.warnings, _NOT_MERGED_WARNING]
        return edited.model_copy(update={"warnings": warnings, "parser_version": reparsed.parser_version})
    try:
        return reparsed.replace_text(text)
    except ParseError as error:
        return error


def merge_texts(base: str, edited: str, reparsed: str) -> str | None:
    """Return the three-way merge by line, in which `edited` wins conflicts.

    Return None if the result would contain text that the editor removed, which a parser may have moved.
    """
    base_lines, edited_lines, reparsed_lines = (text.split("\n") for text in (base, edited, reparsed))
    reparsed_indexes = dict(find_anchor_lines(base_lines, reparsed_lines))
    anchors = [
        (base_index, edited_index, reparsed_indexes[base_index])
        for base_index, edited_index in find_anchor_lines(base_lines, edited_lines)
        if base_index in reparsed_indexes
    ]
    lines: list[str] = []
    line_counts = (len(base_lines), len(edited_lines), len(reparsed_lines))
    for start, end in pairwise([(-1, -1, -1), *anchors, line_counts]):
        lines += _merge_hunk(
            base_lines[start[0] + 1 : end[0]],
            edited_lines[start[1] + 1 : end[1]],
            reparsed_lines[start[2] + 1 : end[2]],
        )
        lines += base_lines[end[0] : end[0] + 1]
    text = "\n".join(lines)
    removed_ngrams = _extract_ngrams(base) - _extract_ngrams(edited)
    return None if removed_ngrams and not removed_ngrams.isdisjoint(_extract_ngrams(text)) else text


def _merge_hunk(base: list[str], edited: list[str], reparsed: list[str]) -> list[str]:
    if edited == base:
        return reparsed
    # The parser may only have added lines before or after the edited ones.
    if reparsed[: len(base)] == base:
        return edited + reparsed[len(base) :]
    if reparsed[-len(base) :] == base:
        return reparsed[: -len(base)] + edited
    return edited


def _extract_ngrams(text: str) -> set[object]:
    """Return the words of `text` and the word trigrams of each line."""
    ngrams: set[object] = set()
    for line in text.casefold().split("\n"):
        words = _TOKEN_PATTERN.findall(line)
        ngrams.update(words, zip(words, words[1:], words[2:], strict=False))
    return ngrams
