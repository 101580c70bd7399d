"""Stores, reads, edits and deletes summaries. A summary is a file, and each edit is a revision of it."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_common.retention.guards import ensure_not_erased, lock_holds
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Caller, Principal
from citewell_contracts.knowledge import summaries as api
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.revisions import RevisionKind, RevisionNotFound
from citewell_contracts.knowledge.summaries import ListStoredSummaries
from citewell_contracts.problems import Conflict, RevisionConflict
from citewell_contracts.retention import ErasureCounts
from citewell_contracts.wire import Page
from citewell_knowledge.files import listing
from citewell_knowledge.files.lifecycle import delete_files, purge_files, restore_files
from citewell_knowledge.files.responses import to_failure_response
from citewell_knowledge.files.revisions import copy_revision, submit_document, submit_revision
from citewell_knowledge.index.corpora import drop_corpus, ensure_corpus
from citewell_knowledge.index.segments import build_text_document
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Corpus, CorpusKind
from citewell_knowledge.models.summaries import RESTORABLE_DELETION_ID
from citewell_knowledge.summaries import repository

_IS_ACTIVE_OR_RESTORABLE = repository.IS_ACTIVE | repository.IS_RESTORABLE


async def store_summary(session: AsyncSession, caller: Caller, request: api.NewSummary) -> None:
    """Store a summary and schedule its indexing. Do nothing if `request.id` already exists."""
    owner = caller.principal
    await ensure_not_erased(session, owner.key, caller.began_at)
    corpus = await ensure_corpus(session, owner.tenant, CorpusKind.SUMMARY, request.conversation_id)
    await repository.insert_summary_corpus(session, owner, request.conversation_id, corpus.id)
    attributes = request.model_dump(mode="json", include={"turns", "events", "occurred_at"})
    if file := await repository.insert_summary_file(session, corpus.id, request.id, attributes):
        await _submit_text(session, corpus, file, request.text)


async def list_summaries(
    session: AsyncSession, owner: Principal, request: ListStoredSummaries
) -> Page[api.SummaryView]:
    page = await repository.list_summary_files(session, owner, request)
    return Page(items=await _load_responses(session, page.items), next_cursor=page.next_cursor)


async def get_summary(session: AsyncSession, owner: Principal, request: api.OfSummary) -> api.SummaryView:
    return await _load_response(session, await repository.get_summary_file(session, owner, request))


async def list_revisions(
    session: AsyncSession, owner: Principal, request: api.PageOfSummary
) -> Page[api.SummaryRevision]:
    file = await repository.get_summary_file(session, owner, request)
    page = await listing.list_revisions(session, file, request)
    revision_texts = await repository.load_revision_texts(session, [revision.id for revision in page.items])
    items = [
        api.SummaryRevision(**vars(revision), text=revision_texts[revision.id][1]) for revision in page.items
    ]
    return Page(items=items, next_cursor=page.next_cursor)


async def edit_summary(session: AsyncSession, caller: Caller, request: api.EditSummary) -> api.SummaryView:
    file = await _lock_for_edit(session, caller, request)
    if file.latest_revision_id != request.base_revision:
        raise RevisionConflict(
            "The summary has a newer revision than `baseRevision`. Read it again and repeat the edit."
        )
    await _submit_text(session, await session.get_one(Corpus, file.base_id), file, request.text)
    return await _load_response(session, file)


async def roll_back_summary(
    session: AsyncSession, caller: Caller, request: api.RollBackSummary
) -> api.SummaryView:
    file = await _lock_for_edit(session, caller, request)
    source_revision = await repository.find_revision(session, file, request.revision)
    if source_revision is None:
        raise RevisionNotFound("The summary has no revision with this id. List its revisions.")
    corpus = await session.get_one(Corpus, file.base_id)
    await submit_revision(session, corpus, file, copy_revision(source_revision, RevisionKind.ROLLBACK))
    return await _load_response(session, file)


async def delete_summary(session: AsyncSession, owner: Principal, request: api.OfSummary) -> None:
    file = await repository.get_summary_file(session, owner, request, lock=True)
    await delete_files(session, file.base_id, [file], RESTORABLE_DELETION_ID)


async def restore_summary(session: AsyncSession, caller: Caller, request: api.OfSummary) -> api.SummaryView:
    await ensure_not_erased(session, caller.principal.key, caller.began_at)
    file = await repository.get_summary_file(
        session, caller.principal, request, _IS_ACTIVE_OR_RESTORABLE, lock=True
    )
    if file.deleted_at:
        await restore_files(session, await session.get_one(Corpus, file.base_id), [file])
    return await _load_response(session, file)


async def purge_summary(session: AsyncSession, context: CallerContext, request: api.OfSummary) -> None:
    """Purge a deleted summary. Under a hold, it can no longer be restored, and is purged after the release."""
    await lock_holds(session)
    file = await repository.get_summary_file(
        session, context.caller.principal, request, _IS_ACTIVE_OR_RESTORABLE, lock=True
    )
    if not file.deleted_at:
        raise Conflict("Only a deleted summary can be purged. Delete it first.")
    file.deletion_id = file.id
    await purge_summaries(context.app, session, File.id == file.id)


async def purge_summaries(app: AppContext, session: AsyncSession, condition: Condition) -> int:
    """Purge the summaries that match `condition` and are not held, and return their count."""
    await lock_holds(session)
    ids_by_corpus = await repository.group_unheld_summary_ids(session, condition)
    for corpus_id, file_ids in sorted(ids_by_corpus.items()):
        await purge_files(app, session, corpus_id, file_ids)
    return sum(map(len, ids_by_corpus.values()))


async def purge_conversations(app: AppContext, session: AsyncSession, condition: Condition) -> ErasureCounts:
    """Purge the unheld summaries of each `SummaryCorpus` that matches `condition`, and drop empty corpora."""
    removed_count = await purge_summaries(app, session, condition)
    for corpus_id in await repository.list_empty_corpus_ids(session, condition):
        await drop_corpus(session, corpus_id)
    return ErasureCounts(removed=removed_count, held=await repository.count_summaries(session, condition))


async def _lock_for_edit(session: AsyncSession, caller: Caller, request: api.OfSummary) -> File:
    await ensure_not_erased(session, caller.principal.key, caller.began_at)
    return await repository.get_summary_file(session, caller.principal, request, lock=True)


async def _submit_text(session: AsyncSession, corpus: Corpus, file: File, text: str) -> None:
    document = build_text_document(text, Locator(turns=file.attributes["turns"]))
    await submit_document(session, corpus, file.name, document)


async def _load_response(session: AsyncSession, file: File) -> api.SummaryView:
    return (await _load_responses(session, [file]))[0]


async def _load_responses(session: AsyncSession, files: list[File]) -> list[api.SummaryView]:
    revision_texts = await repository.load_revision_texts(
        session, [file.latest_revision_id for file in files]
    )
    return [_to_response(file, *revision_texts[file.latest_revision_id]) for file in files]


def _to_response(file: File, latest_revision: Revision, text: str) -> api.SummaryView:
    return api.SummaryView(
        id=file.id,
        text=text,
        status=FileStatus(latest_revision.status),
        error=to_failure_response(latest_revision),
        revision=latest_revision.id,
        deleted_at=file.deleted_at,
        **file.attributes,
    )
