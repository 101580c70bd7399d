"""Runs the tasks of `python -m citewell_<name> maintain`."""

import sys
from collections.abc import Awaitable, Callable

import orjson
from cryptography.fernet import InvalidToken
from pydantic_core import to_json
from sqlalchemy import func, select, text, update

from citewell_common.context import AppContext
from citewell_common.db.migrations import get_head_revision, upgrade_schema
from citewell_common.definition import ServiceDefinition
from citewell_common.jobs.models import Job
from citewell_common.maintenance.hooks import MaintenanceHooks, build_findings, create_sql_inspection
from citewell_common.maintenance.replicas import inspect_replica_keys
from citewell_common.maintenance.restore import RestoreRule, Rows, keep_rows
from citewell_common.retention.models import Hold
from citewell_common.settings import ServiceSettings
from citewell_contracts.maintenance import Finding, MaintenanceTask

_MISSING_SECTION_NOTICE = (
    "An older release wrote the revocations file without these sections. "
    "Repeat their later changes manually before serving"
)
_FAILING_JOBS = create_sql_inspection(
    "Jobs that are dead or have failed at least 10 times",
    "Fix the cause. GET /api/jobs lists them, and POST /api/jobs/{service}/{id}/retry retries one.",
    "SELECT kind || ': ' || coalesce(last_error, 'its lease expired') FROM job WHERE dead OR attempts >= 10",
)
_UNSERVED_QUEUES = create_sql_inspection(
    "Queues whose jobs have waited five minutes without a worker",
    "Start a worker for this service, and check that CITEWELL_QUEUES covers every queue.",
    "SELECT queue FROM job WHERE NOT dead GROUP BY queue "
    "HAVING min(run_at) < now() - interval '5 minutes' AND NOT bool_or(leased AND run_at > now())",
)


def list_restore_rules(hooks: MaintenanceHooks) -> dict[str, RestoreRule]:
    """Return all rules in execution order. Holds come first, so that no later rule deletes held data."""
    hold_rule = RestoreRule(Hold, copied_columns=["max_seconds"], on_added=keep_rows)
    return {"holds": hold_rule, **hooks.restore_rules}


class Maintainer:
    def __init__(self, definition: ServiceDefinition, app: AppContext) -> None:
        self._definition = definition
        self._app = app
        self._hooks = definition.load_maintenance_hooks()
        self._restore_rules = list_restore_rules(self._hooks)

    async def run_task(self, task: MaintenanceTask, **arguments: object) -> object:
        if service_handler := self._hooks.tasks.get(task):
            return await service_handler(self._app, **arguments)
        handlers: dict[MaintenanceTask, Callable[..., Awaitable[object]]] = {
            MaintenanceTask.INSPECT: self.inspect_database,
            MaintenanceTask.INSPECT_REPLICA_KEYS: lambda: inspect_replica_keys(self._app),
            MaintenanceTask.REENCRYPT_SECRETS: self.reencrypt_secrets,
            MaintenanceTask.PREPARE_RESTORED_DATABASE: self.prepare_restored_database,
            MaintenanceTask.LIST_REVOCATION_QUERIES: self.list_revocation_queries,
            MaintenanceTask.SUSPEND_RETENTION_MAXIMUMS: self.suspend_retention_maximums,
            MaintenanceTask.APPLY_REVOCATIONS: self.apply_revocations,
        }
        return await handlers[task](**arguments)

    async def inspect_database(self, running: bool) -> list[Finding]:
        """Check the schema revision and all invariants. If the stack is `running`, also check its queues."""
        package = self._definition.package
        head = get_head_revision(package)
        async with self._app.db.begin_snapshot() as session:
            version_table = await session.scalar(select(func.to_regclass("alembic_version")))
            revision = version_table and await session.scalar(text("SELECT version_num FROM alembic_version"))
            if revision != head:
                problem = f"The schema is at revision {revision}, and this release needs {head}"
                return [
                    Finding(problem=problem, remedy=f"Run `citewell up`, or `python -m {package} migrate`.")
                ]
            inspections = [_FAILING_JOBS, *([_UNSERVED_QUEUES] if running else []), *self._hooks.inspections]
            findings = [finding for inspect in inspections for finding in await inspect(self._app, session)]
        return findings + await self.reencrypt_secrets(dry_run=True)

    async def reencrypt_secrets(self, dry_run: bool = False) -> list[Finding]:
        """Encrypt every stored secret with the first key, and report those that no key can decrypt."""
        unreadable_rows = []
        async with self._app.db.begin_transaction() as session:
            for column in self._definition.encrypted_columns:
                statement = select(column.class_).where(column.is_not(None)).order_by(column.class_.id)
                if not dry_run:
                    statement = statement.with_for_update(key_share=True)
                for row in await session.scalars(statement):
                    ciphertext = getattr(row, column.key)
                    try:
                        rotated = self._app.cipher.rotate(ciphertext)
                    except InvalidToken:
                        unreadable_rows.append(f"{row.__tablename__} {row.id}")
                        continue
                    if not dry_run:
                        setattr(row, column.key, rotated.decode() if isinstance(ciphertext, str) else rotated)
        remedy = "Add the previous key to CITEWELL_ENCRYPTION_KEYS, or enter these secrets again."
        return build_findings("Stored secrets that no encryption key can decrypt", remedy, unreadable_rows)

    async def prepare_restored_database(self) -> None:
        """Migrate a restored database to this release, and release the job leases that the backup recorded."""
        upgrade_schema(self._definition.package, self._app.settings.database_url)
        async with self._app.db.begin_transaction() as session:
            await session.execute(text("ANALYZE"))
            await session.execute(update(Job).where(Job.leased).values(leased=False, run_at=func.now()))

    async def list_revocation_queries(self) -> dict[str, str]:
        return {name: rule.compile_export_query() for name, rule in self._restore_rules.items()}

    async def suspend_retention_maximums(self) -> None:
        async with self._app.db.begin_transaction() as session:
            await session.execute(update(Hold).values(max_seconds=None))

    async def apply_revocations(self, rows: dict[str, Rows]) -> dict[str, list[str]]:
        """Apply the exported `rows` of each rule, and return notices for the operator, grouped by heading."""
        notices: dict[str, list[str]] = {}
        async with self._app.db.begin_transaction() as session:
            for name, rule in self._restore_rules.items():
                if name not in rows:
                    notices.setdefault(_MISSING_SECTION_NOTICE, []).append(name)
                elif (labels := await rule.apply_rows(self._app, session, rows[name])) and rule.notice:
                    notices.setdefault(rule.notice.heading, []).extend(labels)
        return notices


async def run_maintenance_task(definition: ServiceDefinition, settings: ServiceSettings) -> None:
    """Read a JSON request from standard input, and write the task's JSON result to standard output."""
    request = orjson.loads(sys.stdin.buffer.read())
    async with definition.open_app_context(settings) as app:
        result = await Maintainer(definition, app).run_task(MaintenanceTask(request.pop("task")), **request)
    sys.stdout.buffer.write(to_json(result))
