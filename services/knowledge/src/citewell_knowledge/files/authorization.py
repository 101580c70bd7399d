"""Loads a file and its revisions on behalf of a caller."""

from dataclasses import dataclass

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller
from citewell_contracts.knowledge.files import FileNotFound, FileView
from citewell_contracts.knowledge.revisions import NoExtractedText, RevisionNotFound
from citewell_contracts.problems import Forbidden
from citewell_knowledge.files.repository import find_file, is_editor, match_visible_files
from citewell_knowledge.files.responses import to_file_response
from citewell_knowledge.grants.visibility import get_grantee_keys, match_source_permissions
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


@dataclass(frozen=True, slots=True)
class AuthorizedFile:
    """A file that the caller may access. It is valid until the transaction of `session` ends."""

    session: AsyncSession
    knowledge_base: KnowledgeBase
    file: File
    caller_is_editor: bool

    async def get_latest_revision(self) -> Revision:
        return await self.session.get_one(Revision, self.file.latest_revision_id)

    async def get_revision(self, revision_id: str | None = None) -> Revision:
        """Return the revision `revision_id`, by default the live one.

        A viewer may read only the live revision, because another may contain text that an editor removed.
        """
        live_id = self.file.live_revision_id
        revision_id = (
            revision_id or live_id or (self.file.latest_revision_id if self.caller_is_editor else None)
        )
        if revision_id is None:
            raise NoExtractedText("The file has no published revision yet. Wait until its status is READY.")
        # Source permissions describe the current content. An earlier revision may have had other readers.
        is_superseded = self.file.has_source_permissions and revision_id != self.file.latest_revision_id
        is_readable = revision_id == live_id or (self.caller_is_editor and not is_superseded)
        revision = await self.session.get(Revision, revision_id) if is_readable else None
        if revision is None or revision.file_id != self.file.id:
            raise RevisionNotFound("The revision does not exist in this file, or you may not read it.")
        return revision

    async def build_response(self) -> FileView:
        await self.session.flush()
        return to_file_response(self.file, await self.get_latest_revision())


async def get_authorized_file(
    session: AsyncSession,
    scope: KnowledgeBaseScope,
    file_id: str,
    *,
    lock: bool = False,
    deleted: bool | None = False,
    reads_content: bool = True,
) -> AuthorizedFile:
    """Load the file `file_id`. Raise `FileNotFound` if it does not exist or is not visible to the caller.

    `lock` locks the file, after taking a shared lock on the knowledge base. For `deleted`, see
    `match_visible_files`. If `reads_content` is true, raise `Forbidden` unless the file's source allows it.
    """
    caller = scope.context.caller
    knowledge_base = await scope.get_knowledge_base(session, lock="share" if lock else None)
    is_visible = match_visible_files(caller, knowledge_base, [file_id], deleted=deleted)
    file = await find_file(session, File.id == file_id, is_visible, lock=lock)
    if file is None:
        raise FileNotFound(
            "The file does not exist in this knowledge base, or you may not read it. Check the id."
        )
    authorized_file = AuthorizedFile(session, knowledge_base, file, is_editor(caller, knowledge_base))
    if reads_content and not await can_read_content(authorized_file, caller):
        raise Forbidden("The permissions in this file's source do not let you read its content.")
    return authorized_file


async def can_read_content(authorized_file: AuthorizedFile, caller: Caller) -> bool:
    """Return False if the file has its source's permissions, and they exclude `caller`."""
    file = authorized_file.file
    if not file.has_source_permissions:
        return True
    is_permitted = match_source_permissions(file.base_id, get_grantee_keys(caller), file.id)
    return await find_file(authorized_file.session, is_permitted) is not None
