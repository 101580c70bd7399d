"""One resource of each kind in a dedicated tenant, and the access matrix of requests that reference them."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from reportlab.pdfgen.canvas import Canvas

from tests.support.api import KB_PATH, generate_name, get_success_json, upload_and_wait
from tests.support.identities import (
    create_api_key,
    create_client,
    create_embed_app,
    create_embed_user,
    create_grant,
    create_group,
    create_project,
    create_tenant,
    create_user,
)
from tests.support.waiting import wait_until

# Included in each resource's name or content, so that a leak is detectable in any response.
CANARY = "Xylophone"
CALLER_NAMES = ("anonymous", "other tenant", "other project", "viewer", "embed user")
_ACCEPT_HEADERS = {"accept": "application/json, text/event-stream"}
_SCIM_USER_SCHEMA = "urn:ietf:params:scim:schemas:core:2.0:User"
_PATH_PREFIXES = {"KB": f"{KB_PATH}/{{kbCode}}", "CONVERSATION": "/ai/conversations/{conversationId}"}


@dataclass
class MatrixRow:
    method: str
    path: str
    expected_statuses: dict[str, int]
    request_template: str

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def is_destructive(self):
        return self.method == "DELETE" or self.path.endswith(("/purge", "/erase-all"))


def _parse_row(line):
    method, path, *columns = line.split(maxsplit=7)
    expected_statuses = dict(zip(CALLER_NAMES, map(int, columns[:5]), strict=True))
    return MatrixRow(
        method, Template(path).substitute(_PATH_PREFIXES), expected_statuses, "".join(columns[5:]) or "{}"
    )


_MATRIX_LINES = Path(__file__).with_name("access_matrix.txt").read_text().splitlines()
MATRIX_ROWS = [_parse_row(line) for line in _MATRIX_LINES if line and not line.startswith("#")]


def _build_pdf(text):
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 720, text)
    canvas.save()
    return file.getvalue()


class TenantResources:
    """`ids` is keyed by the path before a parameter: `/api/embed-apps/{id}` takes `ids["embed_apps"]`."""

    def __init__(self, admin, provider, source_directory):
        self.owner = owner = create_tenant(admin)
        self.project = create_project(owner)
        self.embed_owner = create_embed_user(owner)
        self.ids = {
            "owner": owner.id,
            "url": provider.url,
            "directory": str(source_directory),
            "digest": "0" * 64,
            "tools": "search_local_memory",
        }
        self.ids |= {
            "jobs": "knowledge",
            "pages": "1",
            "parts": "1",
            "tenants": create_tenant(admin).tenant_id,
        }
        self._create_identities()
        self._create_models(provider)
        self._create_knowledge_resources()
        self._create_summary()
        self._create_personal_data()

    def _create_resource(self, key, path, client=None, /, **body):
        self.ids[key] = get_success_json((client or self.owner).post(path, json=body))["id"]

    def _create_identities(self):
        owner, user = self.owner, create_user(self.owner, name=CANARY)
        self.ids |= {"workspaces": self.project["workspaceId"], "projects": self.project["projectId"]}
        self.ids |= {
            "users": user.id,
            "members": user.id,
            "roles": user.role_id,
            "groups": create_group(owner, user),
        }
        self.ids |= {
            "keys": create_api_key(owner, name=CANARY).key_id,
            "embed_apps": create_embed_app(owner, name=CANARY)["id"],
        }
        self.ids["scim_v2"] = "Users"
        self._create_resource(
            "scim_v2_{endpoint}", "/scim/v2/Users", schemas=[_SCIM_USER_SCHEMA], userName=CANARY
        )
        token = get_success_json(owner.post("/api/me/sign-in-links"))["token"]
        self._create_resource("sign_ins", "/api/sign-in/link", create_client(owner.base_url), token=token)

    def _create_models(self, provider):
        account = provider.add_account(self.owner)
        for key, model_type in (("instances", "CHAT"), ("embedder", "EMBEDDING"), ("reranker", "RERANK")):
            self.ids[key] = provider.register_instance(
                self.owner, model_type, account=account, name=f"{CANARY} {model_type}", **self.project
            )
        self.ids |= {"accounts": account["id"], "v1_models": self.ids["instances"]}
        self._create_resource(
            "catalog_sources", "/api/models/catalog-sources", kind="account", accountId=account["id"]
        )

    def _create_knowledge_resources(self):
        owner, common_fields = self.owner, {"name": CANARY, **self.project}
        kb_path = f"{KB_PATH}/handbook"
        get_success_json(owner.post(KB_PATH, json={"code": "handbook", **common_fields}))
        file = upload_and_wait(
            owner, "handbook", f"{CANARY}.pdf", _build_pdf(f"The {CANARY} bonus is paid in March.")
        )
        segment = get_success_json(owner.get(f"{kb_path}/files/{file['id']}/segments"))["items"][0]
        self.ids |= {
            "kb": "handbook",
            "files": file["id"],
            "revision": file["revision"],
            "segments": str(segment["id"]),
        }
        self.ids["grants"] = create_grant(owner, "handbook", owner, folder=CANARY, staged=True)
        connector = {"name": CANARY, "type": "directory", "config": {"path": self.ids["directory"]}}
        self._create_resource("connectors", f"{kb_path}/connectors", **connector, intervalSeconds=None)
        self._create_resource("runs", f"{kb_path}/connectors/{self.ids['connectors']}/runs")
        self._create_resource(
            "uploads", f"{kb_path}/uploads", name=f"{CANARY}.md", size=9, sha256=self.ids["digest"]
        )

        get_success_json(
            owner.post("/ai/agents", json={"code": "helper", "bases": ["handbook"], **common_fields})
        )
        answer = get_success_json(
            owner.post("/ai/agents/helper/ask", json={"question": f"When is the {CANARY} bonus paid?"})
        )
        self.ids |= {"agents": "helper", "answers": answer["id"]}

        self._create_resource("business_indexes", "/api/business-indexes", **common_fields)
        self._create_resource(
            "sync_keys",
            f"/api/business-indexes/{self.ids['business_indexes']}/sync-keys",
            sourceSystem="shop",
        )
        self._create_resource("resolvers", "/api/resolvers", key=CANARY, url=self.ids["url"], **self.project)

    def _create_summary(self):
        self._create_resource("conversations", "/ai/conversations", title=CANARY)
        path = f"/ai/conversations/{self.ids['conversations']}"
        summary = {"summary": f"The {CANARY} bonus was agreed.", "turns": [1, 2]}
        self._create_resource(
            "compactions", f"{path}/compactions", compactionId="first", phase="COMMITTED", **summary
        )
        (stored_summary,) = wait_until(lambda: get_success_json(self.owner.get(f"{path}/summaries"))["items"])
        self.ids |= {"summaries": stored_summary["id"], "summary_revision": stored_summary["revision"]}

    def _create_personal_data(self):
        for route_prefix, client in (("me", self.owner), ("embed", self.embed_owner)):
            self._create_resource(
                f"{route_prefix}_memories",
                f"/api/{route_prefix}/memories",
                client,
                content=f"Expects the {CANARY} bonus.",
            )
            self._create_resource(
                f"{route_prefix}_memories_groups", f"/api/{route_prefix}/memories/groups", client, name=CANARY
            )
        person = {"domain": self.ids["embed_apps"], "subject": CANARY}
        self._create_resource("user_mappings", "/api/user-mappings", userId=self.ids["users"], **person)
        self._create_resource("holds", "/api/holds", person=person, reason=CANARY)
        self._create_resource("retention_policies", "/api/retention-policies", person=person, minSeconds=60)
        erased_person = person | {"subject": f"{CANARY} 2"}
        self._create_resource("erasures", "/api/erasures", person=erased_person, confirmation="ERASE_PERSON")

    def get_owner_client(self, path):
        return self.embed_owner if path.startswith("/api/embed/") else self.owner

    def get_path_parameters(self, path):
        """Map each parameter of `path` to the id of an existing resource, or to "absent"."""
        values = {}
        for parameter in re.finditer(r"/{(\w+)}", path):
            path_prefix = re.sub(r"[/-]", "_", path[: parameter.start()])
            key = max((key for key in self.ids if path_prefix.endswith(f"_{key}")), key=len, default=None)
            values[parameter[1]] = self.ids.get(key, "absent")
        return values

    def get_request_fields(self, row):
        return json.loads(Template(row.request_template).substitute(self.ids, new=generate_name()))

    def send_request(self, client, row, **options):
        fields = self.get_request_fields(row)
        if "file" in fields:
            default_options = {"files": {"file": (f"{generate_name()}.md", fields["file"])}}
        else:
            default_options = {"params" if row.method in ("GET", "DELETE") else "json": fields}
        return client.request(
            row.method,
            row.path.format_map(self.get_path_parameters(row.path)),
            headers=_ACCEPT_HEADERS,
            **(options or default_options),
        )
