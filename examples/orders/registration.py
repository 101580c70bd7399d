"""Creates the Citewell resources that the order system needs. An administrator does this once."""

import secrets
from dataclasses import dataclass

from citewell import Client
from citewell_contracts.control import identity, sync, tenants
from citewell_contracts.knowledge import business
from citewell_contracts.runtime import agents, resolvers

RESOLVER_KEY = "orders"


@dataclass(frozen=True)
class Registration:
    citewell_url: str
    tenant: str
    index_id: str
    agent_code: str
    app: identity.EmbedAppWithSecret
    sync_key: sync.SyncKeyWithSecret
    resolver: resolvers.ResolverWithSecret


def register_shop(admin: Client, shop_url: str, chat_instance_id: str | None = None) -> Registration:
    """Create a project with an embedding application, a business index, a resolver and an agent."""
    name = f"orders-{secrets.token_hex(3)}"
    workspace = admin.call(tenants.CREATE_WORKSPACE, tenants.NewWorkspace(name=name))
    project = admin.call(tenants.CREATE_PROJECT, tenants.NewProject(name=name, workspace_id=workspace.id))
    app = admin.call(identity.CREATE_EMBED_APP, identity.NewEmbedApp(name=name, allowed_origins=[shop_url]))
    index = admin.call(business.CREATE_INDEX, business.NewIndex(name=name, project_id=project.id))
    sync_key = admin.call(sync.CREATE_SYNC_KEY, business.OfSource(id=index.id, source_system="shop"))
    resolver_request = resolvers.NewResolver(
        key=RESOLVER_KEY, url=f"{shop_url}/resolve", identity_domain=app.id, project_id=project.id
    )
    resolver = admin.call(resolvers.CREATE_RESOLVER, resolver_request)
    agent_definition = {
        "code": name,
        "name": "Order desk",
        "greeting": "Ask about your orders.",
        "projectId": project.id,
        "callers": [{"domain": app.id}],
        "workflow": [
            {"type": "resolve_records", "indexes": [index.id]},
            {"type": "recall_memory"},
            {"type": "answer", "chatInstanceId": chat_instance_id},
        ],
    }
    admin.call(agents.CREATE_AGENT, agents.NewAgent.model_validate(agent_definition))
    return Registration(admin.url, index.ownership.tenant_id, index.id, name, app, sync_key, resolver)
