"""The inspections, restore rules and tasks that Knowledge contributes to the operator's commands."""

from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_contracts.maintenance import MaintenanceTask
from citewell_knowledge.maintenance.inspections import INSPECTIONS
from citewell_knowledge.maintenance.objects import export_objects, import_objects, inspect_objects
from citewell_knowledge.maintenance.quarantine import quarantine_restored_database
from citewell_knowledge.maintenance.restore_rules import RESTORE_RULES

MAINTENANCE_HOOKS = MaintenanceHooks(
    inspections=[*INSPECTIONS, inspect_objects],
    restore_rules=RESTORE_RULES,
    tasks={
        MaintenanceTask.EXPORT_OBJECTS: export_objects,
        MaintenanceTask.IMPORT_OBJECTS: import_objects,
        MaintenanceTask.QUARANTINE_RESTORED_DATABASE: quarantine_restored_database,
    },
)
