"""Finds the tables that the best hits of a search come from."""

from collections.abc import Sequence
from typing import NamedTuple

from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.tables import QueryMemoryLimit, QueryTimeLimit, TableProfile
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.tables import profile_tables

_MAX_FILES = 3
# Loading a large table takes seconds, so a weak hit does not justify it.
_MAX_SCORE_GAP = 0.15


class TableCandidate(NamedTuple):
    table: TableProfile
    # The hits from the table's file, best first.
    hits: list[Hit]


async def load_table_candidates(
    context: AnswerContext, question: str, hits: Sequence[Hit]
) -> list[TableCandidate]:
    """Return the tables of the best files among `hits` that have a hit with table rows."""
    hits_by_file: dict[str, list[Hit]] = {}
    for hit in hits:
        hits_by_file.setdefault(hit.file_id, []).append(hit)
    candidates = []
    for file_id, file_hits in list(hits_by_file.items())[:_MAX_FILES]:
        if max(hit.score for hit in file_hits) >= hits[0].score - _MAX_SCORE_GAP and any(
            map(Hit.has_table_rows, file_hits)
        ):
            try:
                tables = (
                    await profile_tables(context, file_id, question, [hit.locator for hit in file_hits])
                ).items
            except FileNotFound:  # The file was deleted after the search.
                continue
            except (QueryTimeLimit, QueryMemoryLimit):
                context.citation_registry.is_partial = True
                continue
            candidates += [TableCandidate(table, file_hits) for table in tables]
    return candidates
