"""The subcommands of `citewell models` that print a table."""

import click

from citewell import Client
from citewell_cli.options import json_option, pass_client
from citewell_cli.tables import build_columns, print_items
from citewell_contracts.gateway.accounts import LIST_ACCOUNTS, LIST_PROVIDERS
from citewell_contracts.gateway.instances import LIST_INSTANCES, ListInstances
from citewell_contracts.gateway.local import LIST_LOCAL_MODELS
from citewell_contracts.gateway.templates import LIST_TEMPLATES, ListTemplates
from citewell_contracts.gateway.usage import READ_USAGE, UsageQuery
from citewell_contracts.wire import Nothing, PageRequest

commands = click.Group()


@commands.command("list", help="List the instances that you can call.")
@json_option
@pass_client
def list_instances(client: Client, as_json: bool) -> None:
    columns = build_columns("id", "type", "provider", "model", "enabled", "probe.state", "name")
    print_items(client.each(LIST_INSTANCES, ListInstances()), columns, as_json=as_json)


@commands.command("accounts", help="List provider accounts.")
@json_option
@pass_client
def list_accounts(client: Client, as_json: bool) -> None:
    columns = build_columns("id", "provider", "base_url", "enabled", "name")
    print_items(client.each(LIST_ACCOUNTS, PageRequest()), columns, as_json=as_json)


@commands.command("providers", help="List the supported providers.")
@json_option
@pass_client
def list_providers(client: Client, as_json: bool) -> None:
    columns = build_columns("id", "base_url") | {"types": lambda provider: ", ".join(provider.types)}
    print_items(client.call(LIST_PROVIDERS, Nothing()).items, columns, as_json=as_json)


@commands.command("templates", help="Search the catalog.")
@click.argument("query", required=False)
@json_option
@pass_client
def list_templates(client: Client, query: str | None, as_json: bool) -> None:
    templates = client.each(LIST_TEMPLATES, ListTemplates(query=query, limit=1000))
    print_items(templates, build_columns("provider", "model", "type", "state"), as_json=as_json)


@commands.command("local", help="List local models.")
@json_option
@pass_client
def list_local_models(client: Client, as_json: bool) -> None:
    columns = build_columns("id", "type", "state", "start_at_boot", "repository") | {
        "size": lambda model: f"{model.total_bytes / 1e6:.0f} MB",
        "error": lambda model: model.error and model.error.detail,
    }
    print_items(client.call(LIST_LOCAL_MODELS, Nothing()).items, columns, as_json=as_json)


@commands.command("usage", help="Show usage and cost per instance and caller.")
@click.option("--since", metavar="YYYY-MM-DD")
@click.option("--until", metavar="YYYY-MM-DD")
@json_option
@pass_client
def list_usage(client: Client, since: str | None, until: str | None, as_json: bool) -> None:
    columns = build_columns("instance_id", "caller", "calls", "failures", "input_tokens", "output_tokens")
    columns["cost"] = lambda row: f"{row.cost:.4f}"
    usage_rows = client.each(READ_USAGE, UsageQuery(since=since, until=until))
    print_items(usage_rows, columns, as_json=as_json)
