"""The parsing step of an import, which turns originals into documents and parse artifacts."""

import asyncio
from pathlib import Path

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.disk import ensure_disk_space
from citewell_common.jobs.leases import RunningJob
from citewell_contracts.knowledge.files import ContentLost, StoreUnavailable
from citewell_contracts.problems import Problem
from citewell_knowledge.files.artifacts import encode_artifact, get_parser_metadata, load_document
from citewell_knowledge.files.revisions import decrypt_password
from citewell_knowledge.files.scheduling import OCR_JOB, PARSE_JOB, PUBLISH_JOB, BatchPayload
from citewell_knowledge.ingestion.descriptions import describe_pictures
from citewell_knowledge.ingestion.edits import reapply_edits
from citewell_knowledge.ingestion.runs import ImportItem, ImportRun, ImportSettings
from citewell_knowledge.knowledge_bases.settings import PARSING_OPTION_NAMES
from citewell_knowledge.models.files import Revision
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.sandbox import ParserPool
from citewell_knowledge.storage.blobs import BlobStore, BlobWriter
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

_TRANSIENT_ERROR_CODES = ("PARSER_CRASHED", "PROVIDER_UNAVAILABLE")
_MAX_PARSE_ATTEMPTS = 3


class SharedParserPool(ParserPool):
    """The parser processes of one service process. Get it with `AppContext.get_singleton`."""

    def __init__(self, _: AppContext) -> None:
        # One more than the parse and OCR queues can occupy, so that small files never wait for large ones.
        super().__init__(PARSE_JOB.queue.concurrency + OCR_JOB.queue.concurrency + 1)

    async def aclose(self) -> None:
        self.close()


async def run_parse_job(job: RunningJob[BatchPayload]) -> None:
    """Parse a large or scanned file and commit its artifact, so that embedding retries do not parse it again."""
    run = await ImportRun.claim_batch(job)
    async with job.app.get_singleton(BlobStore).open_writer() as writer:
        await parse_items(run, writer)
        async with job.db.begin_transaction() as session:
            for item in await save_artifacts(session, await run.lock_valid_items(session), writer):
                item.next_job_kind = PUBLISH_JOB
            await run.finish_job(session)


async def parse_items(run: ImportRun, writer: BlobWriter) -> None:
    """Set `document`, `error` or `next_job_kind` on each item of `run`. Reuse an artifact if there is one."""
    app = run.job.app
    blobs = app.get_singleton(BlobStore)
    unparsed_items = []
    for item in run.items:
        if item.revision.artifact_id:
            item.document = await load_document(blobs, item.input_blob)
        else:
            unparsed_items.append(item)
    with app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        paths_by_item = await _fetch_originals(blobs, unparsed_items, temp_directory)
        unparsed_items = list(paths_by_item)
        parser_inputs = [
            (path, item.revision.name, _build_parser_options(run, item.revision))
            for item, path in paths_by_item.items()
        ]
        results = await app.get_singleton(SharedParserPool).parse_files(parser_inputs)
        # A parser also reports a damaged file if it cannot write its temporary files, or if its input vanishes.
        for result, path in zip(results, paths_by_item.values(), strict=True):
            if isinstance(result, ParseError):
                ensure_disk_space(app.settings)
                if not path.exists():
                    raise StoreUnavailable("An original was removed while it was being parsed.")
    for index, (item, result) in enumerate(zip(unparsed_items, results, strict=True)):
        if isinstance(result, Document):
            document = result
            if instance_id := item.revision.options.get("vision_instance_id"):
                document = await describe_pictures(app, run.job.tenant_id, instance_id, document)
            results[index] = (
                await reapply_edits(app, item.revision, document) if item.revision.edited else document
            )
    artifacts = await asyncio.to_thread(
        lambda: [encode_artifact(result) if isinstance(result, Document) else b"" for result in results]
    )
    for item, result, artifact in zip(unparsed_items, results, artifacts, strict=True):
        if isinstance(result, Document):
            item.document, item.new_artifact = result, await writer.write_blob(artifact)
        elif isinstance(result, OcrRequired):
            item.next_job_kind = OCR_JOB
        elif result.code not in _TRANSIENT_ERROR_CODES or run.job.attempts >= _MAX_PARSE_ATTEMPTS:
            item.error = result
        elif run.job.kind is PUBLISH_JOB:
            # Retry in a separate job, so that the other files of the batch are not delayed.
            item.next_job_kind = PARSE_JOB
        else:
            raise Problem.from_document({"status": 503, "code": result.code, "detail": result.detail})


async def _fetch_originals(
    blobs: BlobStore, items: list[ImportItem], directory: Path
) -> dict[ImportItem, Path]:
    """Return the local path of each item's original. An item whose object is missing gets an error instead."""
    paths_by_item = {}
    for item in items:
        try:
            paths_by_item[item] = await blobs.get_local_path(item.input_blob, directory)
        except ContentLost as problem:
            item.error = ParseError(problem.code, problem.detail)
    return paths_by_item


async def save_artifacts(
    session: AsyncSession, items: list[ImportItem], writer: BlobWriter
) -> list[ImportItem]:
    """Attach the new artifacts to the revisions of the locked `items`. Return the items that have a document."""
    artifacts = []
    for item in items:
        if item.new_artifact and item.document:
            item.new_artifact.owner_id = item.file_id
            item.revision.artifact_id = item.new_artifact.id
            item.revision.reading = get_parser_metadata(item.document)
            artifacts.append(item.new_artifact)
    await writer.attach_blobs(session, artifacts)
    return [item for item in items if item.document]


def _build_parser_options(run: ImportRun, revision: Revision) -> ParseOptions:
    settings = run.job.app.get_settings(ImportSettings)
    return ParseOptions(
        **{name: value for name, value in revision.options.items() if name in PARSING_OPTION_NAMES},
        password=decrypt_password(run.job.app, revision),
        docling_url=settings.docling_url,
        docling_api_key=settings.docling_api_key,
        defer_ocr=run.job.kind is not OCR_JOB,
    )
