"""Ingests a bundle: the files of a form, which Control sends as one JSON line followed by their bytes."""

import asyncio
from pathlib import Path
from typing import BinaryIO, NamedTuple

from citewell_common.context import CallerContext
from citewell_contracts.file_import.archives import is_archive_name
from citewell_contracts.knowledge.uploads import Bundle, Refusal, UploadOutcome
from citewell_contracts.problems import InvalidRequest, Problem
from citewell_knowledge.ingestion.refusals import record_refusals, track_refusal
from citewell_knowledge.ingestion.service import (
    Original,
    ingest_originals,
    inspect_original,
    validate_file_name,
)
from citewell_knowledge.ingestion.uploads.archives import ingest_archive
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

_CHUNK_BYTES = 1 << 20


class _Archive(NamedTuple):
    name: str
    path: Path


async def ingest_bundle(context: CallerContext, kb_code: str, bundle_path: Path) -> list[UploadOutcome]:
    """Ingest the valid files of a bundle. Return the file or the error of each entry, in order."""
    with context.app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        bundle, results = await asyncio.to_thread(_extract_bundle, bundle_path, temp_directory)
        originals = [result for result in results if isinstance(result, Original)]
        problems = {
            validate_file_name(entry.name): result
            for entry, result in zip(bundle.entries, results, strict=True)
            if isinstance(result, Problem) and result.code != InvalidRequest.code
        }
        await record_refusals(context, kb_code, problems)
        valid_names = [result.name for result in results if not isinstance(result, Problem)]
        async with track_refusal(context, kb_code, *valid_names):
            files = await ingest_originals(context, kb_code, originals, bundle.options)
        await record_refusals(context, kb_code, files)
        outcomes = []
        for entry, result in zip(bundle.entries, results, strict=True):
            if isinstance(result, _Archive):
                try:
                    files[result.name] = await ingest_archive(context, kb_code, *result, bundle.options)
                except Problem as problem:
                    files[result.name] = problem
            outcome = result if isinstance(result, Problem) else files[result.name]
            outcomes.append(
                UploadOutcome(name=entry.name, error=Refusal.model_validate(outcome))
                if isinstance(outcome, Problem)
                else UploadOutcome(name=entry.name, file=outcome)
            )
    return outcomes


def _extract_bundle(
    bundle_path: Path, output_directory: Path
) -> tuple[Bundle, list[Original | _Archive | Problem]]:
    """Write each entry to `output_directory` and validate it, with blocking I/O."""
    results: list[Original | _Archive | Problem] = []
    used_names: set[str] = set()
    with bundle_path.open("rb") as stream:
        bundle = Bundle.model_validate_json(stream.readline())
        for index, entry in enumerate(bundle.entries):
            path = output_directory / str(index)
            _copy_bytes(stream, path, entry.size)
            try:
                name = _reserve_name(entry.name, used_names)
                results.append(
                    _Archive(name, path) if is_archive_name(name) else inspect_original(name, path)
                )
            except Problem as problem:
                results.append(problem)
    return bundle, results


def _copy_bytes(stream: BinaryIO, output_path: Path, size: int) -> None:
    with output_path.open("wb") as output_file:
        for offset in range(0, size, _CHUNK_BYTES):
            output_file.write(stream.read(min(_CHUNK_BYTES, size - offset)))


def _reserve_name(raw_name: str, used_names: set[str]) -> str:
    """Normalize `raw_name` and add it to `used_names`. Raise `InvalidRequest` for a duplicate."""
    name = validate_file_name(raw_name)
    if name in used_names:
        raise InvalidRequest("An earlier file in this request has the same name. Send each path once.")
    used_names.add(name)
    return name
