"""Reads and saves a knowledge base's settings, with optimistic concurrency control."""

from pydantic import ValidationError
from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.http.decoding import to_invalid_request
from citewell_contracts.access import Caller, Role
from citewell_contracts.gateway.inference import (
    DEFAULT_EMBEDDING_INSTANCE,
    DESCRIBE_INSTANCE,
    ModelInstanceDisabled,
    ModelType,
)
from citewell_contracts.knowledge.bases import AccessMode, BaseSettings, SaveSettings, SettingsContext
from citewell_contracts.problems import Conflict, Forbidden, InvalidRequest, RevisionConflict
from citewell_contracts.wire import ById
from citewell_knowledge.index.corpora import rebuild_vectors
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope, has_source_permissions
from citewell_knowledge.models.index import Collection
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

# The options that determine a file's segments. They are the stored keys of `Revision.options`.
# All but `encoding`, which comes with the upload, are fields of `BaseSettings`.
PARSING_OPTION_NAMES = ("pdf_provider", "ocr", "encoding", "vision_instance_id")
CHUNKING_OPTION_NAMES = ("child_size", "child_max", "children_per_parent")
REVISION_OPTION_NAMES = frozenset(PARSING_OPTION_NAMES + CHUNKING_OPTION_NAMES)

_MODEL_TYPE_BY_SETTING = {
    "embedding_instance_id": ModelType.EMBEDDING,
    "rerank_instance_id": ModelType.RERANK,
    "vision_instance_id": ModelType.CHAT,
    "chat_instance_id": ModelType.CHAT,
}


async def get_settings_context(session: AsyncSession, knowledge_base: KnowledgeBase) -> SettingsContext:
    settings = knowledge_base.settings
    response = SettingsContext(
        revision=knowledge_base.revision,
        settings=settings,
        ownership=knowledge_base.ownership,
        awaiting_rebuild=[],
    )
    if knowledge_base.segmenting_changed_at:
        response.awaiting_rebuild.append("segments")
    live_collection = await session.get_one(Collection, knowledge_base.corpus.collection_id)
    if live_collection.embedding_instance_id != settings.embedding_instance_id:
        response.awaiting_rebuild.append("vectors")
    return response


def check_revision(knowledge_base: KnowledgeBase, expected_revision: str) -> None:
    """Raise `RevisionConflict` unless `knowledge_base` is at `expected_revision`."""
    if knowledge_base.revision != expected_revision:
        raise RevisionConflict(
            "`baseRevision` is not the knowledge base's current revision, so nothing was saved. "
            "Read its settings-context again and repeat the change."
        )


async def check_model(context: CallerContext, instance_id: str, expected_type: ModelType) -> None:
    """Raise unless the model `instance_id` is readable by the caller, enabled and of `expected_type`."""
    if (instance_id, expected_type) == (DEFAULT_EMBEDDING_INSTANCE, ModelType.EMBEDDING):
        return
    instance = await context.send_request(DESCRIBE_INSTANCE, ById(id=instance_id))
    if instance.type is not expected_type:
        raise InvalidRequest(
            f"Model {instance.name!r} has type {instance.type}. Choose a model of type {expected_type}."
        )
    if not instance.enabled:
        raise ModelInstanceDisabled(f"The model {instance.name!r} is disabled. Enable it or choose another.")


def _require_admin_to_open(caller: Caller, knowledge_base: KnowledgeBase) -> None:
    if caller.get_highest_role(knowledge_base.ownership) is not Role.ADMIN:
        raise Forbidden(
            "Setting `accessMode` to ALL_CALLERS overrides every grant, so it requires the admin role. "
            "Nothing was saved."
        )


async def save_settings(scope: KnowledgeBaseScope, request: SaveSettings) -> SettingsContext:
    """Apply `request.changes`. Raise `RevisionConflict` if `request.base_revision` is outdated."""
    context = scope.context
    async with context.db.begin_snapshot() as session:
        knowledge_base = await scope.get_knowledge_base(session)
    check_revision(knowledge_base, request.base_revision)
    old_settings = knowledge_base.settings
    try:
        requested_changes = request.changes.model_dump(exclude_unset=True)
        new_settings = BaseSettings.model_validate(old_settings.model_dump() | requested_changes)
    except ValidationError as error:
        raise to_invalid_request(error) from None
    old_values = dict(old_settings)
    changes = {name: value for name, value in new_settings if value != old_values[name]}
    if changes.get("access_mode") is AccessMode.ALL_CALLERS:
        _require_admin_to_open(context.caller, knowledge_base)
    # Call the gateway before locking the row. The second revision check detects any change in between.
    for name, model_type in _MODEL_TYPE_BY_SETTING.items():
        if instance_id := changes.get(name):
            await check_model(context, instance_id, model_type)
    async with context.db.begin_transaction() as session:
        knowledge_base = await scope.get_knowledge_base(session, lock="update")
        check_revision(knowledge_base, request.base_revision)
        if changes.get("access_mode") is AccessMode.ALL_CALLERS and await has_source_permissions(
            session, knowledge_base.id
        ):
            raise Conflict(
                "Setting `accessMode` to ALL_CALLERS would override the permissions of a connector's source. "
                "Remove that connector and purge its files first."
            )
        knowledge_base.stored_settings = new_settings.model_dump(mode="json")
        knowledge_base.version += 1
        if changes.keys() & REVISION_OPTION_NAMES:
            knowledge_base.segmenting_changed_at = await session.scalar(func.now().select())
        if "embedding_instance_id" in changes:
            await rebuild_vectors(session, knowledge_base.id, new_settings.embedding_instance_id)
            await session.refresh(knowledge_base.corpus)
        return await get_settings_context(session, knowledge_base)
