"""`citewell memory`: manages personal memories and their search index."""

import time

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.options import FreeTextCommand, json_option, pass_client
from citewell_cli.output import print_bytes, print_stderr, print_text
from citewell_cli.tables import print_items
from citewell_contracts.control import memories as api
from citewell_contracts.wire import ById, Nothing

run_command = click.Group()
_project_option = click.option("--project", metavar="ID", help="A project's id.")


@run_command.command("add", cls=FreeTextCommand, help="Save a memory, and print its id.")
@click.argument("content", metavar="TEXT...", nargs=-1, required=True)
@click.option(
    "--type", "memory_type", type=click.Choice(api.MemoryType, case_sensitive=False), default="NOTE"
)
@click.option("--tag", "tags", multiple=True, help="Add a tag. Repeatable.")
@click.option("--key", help="Supersede the memory that has this semantic key.")
@click.option("--expires", metavar="TIME", help="The expiry time, such as 2030-01-31T00:00:00Z.")
@click.option("--valid-from", metavar="TIME", help="When it became true (default: now).")
@_project_option
@pass_client
def _add_memory(
    client: Client,
    content: tuple[str, ...],
    memory_type: api.MemoryType,
    tags: tuple[str, ...],
    key: str | None,
    expires: str | None,
    valid_from: str | None,
    project: str | None,
) -> None:
    request = api.NewMemory(
        content=" ".join(content),
        type=memory_type,
        tags=tags,
        semantic_key=key,
        expires_at=expires,
        valid_from=valid_from,
        project_id=project,
    )
    print_text(client.call(api.CREATE_MEMORY, request).id)


@run_command.command("list", help="List your memories, newest first.")
@_project_option
@json_option
@pass_client
def _list_memories(client: Client, project: str | None, as_json: bool) -> None:
    memories = client.memories.list(project_id=project, page_size=1000)
    if as_json:
        print_items(memories, {}, as_json=True)
        return
    for memory in memories:
        print_text(f"{memory.id}  {memory.type:<10}  {memory.content}")


@run_command.command("recall", cls=FreeTextCommand, help="Find the memories that are relevant to a query.")
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--top-k", metavar="N", default=10, help="Show at most N memories.")
@json_option
@_project_option
@pass_client
def _recall_memories(
    client: Client, query: tuple[str, ...], top_k: int, as_json: bool, project: str | None
) -> None:
    request = api.Recall(query=" ".join(query), top_k=top_k, project_id=project)
    body = client.send(api.RECALL_MEMORIES, request, repeatable=True).content
    if as_json:
        print_bytes(body)
        return
    result = api.Recalled.model_validate_json(body)
    if result.partial:
        print_stderr("Partial result: a search lane is down, or the index is not up to date.")
    for memory in result.items:
        suffix = ", outdated" if memory.outdated_by else ""
        print_text(f"{memory.id}  {memory.score:.2f}  {memory.content}  ({memory.valid_from:%F}{suffix})")
    if not result.items:
        print_text("No relevant memory was found.")


@run_command.command("delete", help="Delete one memory.")
@click.argument("memory_id", metavar="ID")
@pass_client
def _delete_memory(client: Client, memory_id: str) -> None:
    client.call(api.DELETE_MEMORY, ById(id=memory_id))


@run_command.command("export", help="Print all your memories as JSON.")
@pass_client
def _export_memories(client: Client) -> None:
    print_bytes(client.send(api.EXPORT_MEMORIES, Nothing()).content)


@run_command.command("erase-all", help="Erase all your memories.")
@click.option("--yes", is_flag=True, help="Confirm. This cannot be undone.")
@pass_client
def _erase_all_memories(client: Client, yes: bool) -> None:
    if not yes:
        raise CommandError("This permanently erases all your memories. Add --yes to confirm.")
    request = api.EraseAll(confirmation=api.ERASE_ALL_CONFIRMATION)
    print_text(f"Memories erased: {client.call(api.ERASE_ALL_MEMORIES, request).erased}.")


@run_command.command("outbox", help="Show the changes that have not been delivered to the index.")
@pass_client
def _show_outbox(client: Client) -> None:
    outbox = client.call(api.GET_MEMORY_OUTBOX, Nothing())
    print_text(f"Undelivered events: {outbox.undelivered}.")
    for event in outbox.dead:
        print_text(f"{event.id}  dead after attempt {event.attempts}: {event.last_error}")


@run_command.command("retry", help="Retry the delivery of dead events.")
@pass_client
def _retry_dead_events(client: Client) -> None:
    print_text(f"Events queued again: {client.call(api.RETRY_MEMORY_OUTBOX, Nothing()).queued}.")


@run_command.command("rebuild", help="Rebuild the index of the tenant's memories, and wait for it.")
@pass_client
def _rebuild_index(client: Client) -> None:
    queued_count = client.call(api.REBUILD_MEMORY_PROJECTION, Nothing()).queued
    print_text(f"Memories to index: {queued_count}. The rebuild continues if you interrupt this command.")
    while (outbox := client.call(api.GET_MEMORY_OUTBOX, Nothing())).rebuilding or outbox.undelivered:
        if outbox.dead and not outbox.rebuilding:
            raise CommandError(
                f"Event delivery failed ({outbox.dead[0].last_error}). "
                "Fix the cause, then run `citewell memory retry`."
            )
        time.sleep(0.5)
    print_text("The index is rebuilt.")
