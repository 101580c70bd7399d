"""Runs a connector and reports the result, for `citewell connectors` and `citewell import`."""

import json
import time
from urllib.parse import urlsplit

from citewell import Client
from citewell_cli.output import format_count, print_stderr, print_text
from citewell_cli.progress import show_progress
from citewell_contracts.knowledge import connectors as api
from citewell_contracts.knowledge.files import PageInBase

_POLL_SECONDS = 0.5
_REPORTED_COUNTS = ("listed", "added", "updated", "moved", "deleted", "skipped", "failed")


def list_connectors(client: Client, kb_code: str) -> list[api.ConnectorView]:
    return list(client.each(api.LIST_CONNECTORS, PageInBase(kb_code=kb_code, limit=1000)))


def import_url(client: Client, kb_code: str, url: str, folder: str, *, crawl: bool, as_json: bool) -> int:
    """Import `url` through a website connector without a schedule, which a repeated import reuses."""
    client.ensure_base(kb_code)
    request = api.NewConnector(
        kb_code=kb_code,
        name=url[:200],
        type="website",
        config={"url": url} | ({} if crawl else {"crawl": False}),
        folder=folder or urlsplit(url).hostname or "",
        interval_seconds=None,
    )
    connectors = (
        item
        for item in list_connectors(client, kb_code)
        if (item.name, item.type, item.folder) == (request.name, request.type, request.folder)
    )
    if connector := next(connectors, None):
        if connector.config.get("crawl", True) != crawl:
            client.call(
                api.CHANGE_CONNECTOR,
                api.ChangeConnector(
                    kb_code=kb_code, id=connector.id, config=connector.config | {"crawl": crawl}
                ),
            )
    else:
        connector = client.call(api.CREATE_CONNECTOR, request)
    return run_connector(client, api.StartRun(kb_code=kb_code, id=connector.id), as_json=as_json)


def run_connector(client: Client, request: api.StartRun, *, as_json: bool) -> int:
    """Start a run, wait until it ends, print its result and return the exit status."""
    run = client.call(api.START_RUN, request, repeatable=True)
    with show_progress() as report_progress:
        while run.state is api.RunState.RUNNING:
            counts = run.counts
            completed_count = max(counts.listed - counts.pending - counts.indexing, 0)
            report_progress(completed_count, counts.listed, format_run(run))
            time.sleep(_POLL_SECONDS)
            run = client.call(api.GET_RUN, api.InRun(kb_code=request.kb_code, id=request.id, run_id=run.id))
    return print_run(client, request, run, as_json=as_json)


def format_run(run: api.RunView) -> str:
    counts = ((name, getattr(run.counts, name)) for name in _REPORTED_COUNTS)
    totals = ", ".join(f"{count:,} {name}" for name, count in counts if count)
    return f"{run.phase if run.state is api.RunState.RUNNING else run.state}: {totals or 'no items'}"


def print_run(client: Client, connector: api.InConnector, run: api.RunView, *, as_json: bool) -> int:
    """Print `run` with its errors, and return the exit status."""
    request = api.PageInRun(kb_code=connector.kb_code, id=connector.id, run_id=run.id, limit=1000)
    errors = list(client.each(api.LIST_RUN_ERRORS, request))
    if as_json:
        print(json.dumps(run.model_dump(mode="json") | {"errors": [error.model_dump() for error in errors]}))
    else:
        for error in errors:
            print_stderr(f"FAILED {error.name}: {error.detail} ({error.code})")
        print_text(f"{format_run(run)}.", bold=True)
        if run.error:
            print_stderr(f"{run.error.detail} ({run.error.code})")
        if run.state is api.RunState.NEEDS_CONFIRMATION:
            print_stderr(
                f"The source no longer lists {format_count(run.counts.missing, 'file')}. To delete them, run: "
                f"citewell connectors run {connector.kb_code} {connector.id} --confirm-deletions {run.counts.missing}"
            )
    return int(bool(errors) or run.state in (api.RunState.FAILED, api.RunState.NEEDS_CONFIRMATION))
