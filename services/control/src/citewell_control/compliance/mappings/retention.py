"""Purges the user mappings of an erased person, and deleted mappings whose hold was released."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.hooks import RetentionHooks
from citewell_control.models.compliance import MAPPING_RETENTION, UserMapping

hooks = RetentionHooks()
hooks.register_eraser("user mappings", UserMapping)(MAPPING_RETENTION.erase_rows)


@hooks.register_sweeper("user mappings", UserMapping)
async def sweep_mappings(session: AsyncSession) -> None:
    await MAPPING_RETENTION.delete_unheld_rows(session, UserMapping.deleted_at.is_not(None))
