"""Maps each `SourceKind` to its access check."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from citewell_contracts.runtime.answers import Citation, SourceKind
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.access import AccessCheck, SourceAccess


def load_access_checks() -> Mapping[SourceKind, AccessCheck]:
    """Return the registry. Its modules are imported on first use, to keep process startup short."""
    from citewell_runtime.sources import files, memories, records, summaries

    return {
        SourceKind.FILE: files.check_file_access,
        SourceKind.SUMMARY: summaries.check_summary_access,
        SourceKind.MEMORY: memories.check_memory_access,
        SourceKind.RECORD: records.check_record_access,
    }


async def check_source_access(
    answer_context: AnswerContext, sources: Iterable[Source], citations: Sequence[Citation] = ()
) -> SourceAccess:
    """Return which of `sources` the caller may read now, with the current text of `citations`.

    An outage raises an error, so that it is never reported as granted or denied access.
    """
    sources_by_kind: dict[SourceKind, list[Source]] = {}
    for source in sources:
        sources_by_kind.setdefault(SourceKind(source.kind), []).append(source)
    access_checks = load_access_checks()
    pending_checks = (
        access_checks[kind](
            answer_context, kind_sources, [citation for citation in citations if citation.kind == kind]
        )
        for kind, kind_sources in sources_by_kind.items()
    )
    access = SourceAccess()
    for kind_access in await asyncio.gather(*pending_checks):
        access.readable_sources |= kind_access.readable_sources
        access.deleted_memories |= kind_access.deleted_memories
        access.passage_texts |= kind_access.passage_texts
    return access
