"""Creates, reads and deletes business indexes."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.retention.guards import lock_holds
from citewell_contracts.access import Role
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.knowledge import business as api
from citewell_contracts.problems import UnderHold
from citewell_contracts.wire import Page, PageRequest, generate_id
from citewell_knowledge.business_indexes import repository
from citewell_knowledge.index.corpora import drop_corpus, ensure_corpus
from citewell_knowledge.knowledge_bases.settings import check_model
from citewell_knowledge.models.business_indexes import BusinessIndex
from citewell_knowledge.models.index import CorpusKind


def build_index_not_found_error() -> api.BusinessIndexNotFound:
    return api.BusinessIndexNotFound("There is no such business index that you may read. Check the id.")


async def get_authorized_index(
    session: AsyncSession, context: CallerContext, index_id: str, required_role: Role, *, lock: bool = False
) -> BusinessIndex:
    """Load an index on which the caller has `required_role`. Writers pass `lock`, which serializes them."""
    index = await repository.find_index(
        session, context.caller.get_access_scope(Role.VIEWER), index_id, lock=lock
    )
    if index is None:
        raise build_index_not_found_error()
    context.caller.require_role(required_role, index.ownership)
    context.report_ownership(index.ownership)
    return index


async def create_index(context: CallerContext, request: api.NewIndex) -> api.IndexView:
    ownership = request.to_ownership(context.caller.tenant_id)
    context.caller.require_role(Role.ADMIN, ownership)
    await check_model(context, request.embedding_instance_id, ModelType.EMBEDDING)
    async with context.db.begin_transaction() as session:
        corpus = await ensure_corpus(
            session, ownership.tenant_id, CorpusKind.BUSINESS, generate_id(), request.embedding_instance_id
        )
        index = BusinessIndex(id=corpus.id, name=request.name)
        index.set_ownership(ownership)
        session.add(index)
        return (await _build_index_responses(session, context, [index]))[0]


async def list_indexes(
    session: AsyncSession, context: CallerContext, page_request: PageRequest
) -> Page[api.IndexView]:
    page = await repository.list_indexes(session, context.caller.get_access_scope(Role.VIEWER), page_request)
    return Page(
        items=await _build_index_responses(session, context, page.items), next_cursor=page.next_cursor
    )


async def get_index(session: AsyncSession, context: CallerContext, index_id: str) -> api.IndexView:
    index = await get_authorized_index(session, context, index_id, Role.VIEWER)
    return (await _build_index_responses(session, context, [index]))[0]


async def delete_index(session: AsyncSession, context: CallerContext, index_id: str) -> None:
    """Delete an index with its references and corpus. Raise `UnderHold` if any reference is held."""
    await lock_holds(session)
    index = await get_authorized_index(session, context, index_id, Role.ADMIN, lock=True)
    if await repository.count_held_references(session, index.id):
        raise UnderHold(
            f"Business index {index.id} contains references of a person under a hold. Try again once it is released."
        )
    await drop_corpus(session, index.id)
    await session.delete(index)


async def _build_index_responses(
    session: AsyncSession, context: CallerContext, indexes: Sequence[BusinessIndex]
) -> list[api.IndexView]:
    statistics = await repository.get_index_statistics(session, [index.id for index in indexes])
    responses = []
    for index in indexes:
        context.report_ownership(index.ownership)
        reference_count, vectors_stale = statistics[index.id]
        responses.append(
            api.IndexView(
                **vars(index),
                references=reference_count,
                vectors_pending=vectors_stale,
                ownership=index.ownership,
                role=context.caller.get_highest_role(index.ownership),
            )
        )
    return responses
