"""Creates the data of the upgrade tests through the public API, and records the API's responses for it."""

import asyncio
import contextlib
import hashlib
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from citewell.bizindex import BizIndex, Reference
from citewell.resolver import Record, Resolver
from tests.support.agents import AGENTS_PATH, CONVERSATIONS_PATH, ask_agent, change_agent, create_agent
from tests.support.api import (
    KB_PATH,
    create_base,
    get_success_json,
    upload_and_wait,
    upload_file,
    wait_for_file,
)
from tests.support.documents import build_pdf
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

MEMORIES_PATH = "/api/me/memories"
INDEXES_PATH = "/api/business-indexes"
CATALOGS_PATH = "/api/models/catalog-sources"
PASSWORD = "a long enough password"
LEAVE_QUESTION = "How many days of leave do employees get?"
LEAVE_TEXT = "# Leave\n\nEmployees get 25 days of leave each year."
# Originals and parse artifacts above this size are in the object store, not in PostgreSQL.
MAX_INLINE_BYTES = 32 * 1024
ADMIN_PATHS = (
    KB_PATH,
    AGENTS_PATH,
    INDEXES_PATH,
    "/.well-known/jwks.json",
    "/api/embed-apps",
    "/api/groups",
    "/api/holds",
    "/api/me",
    "/api/models/accounts",
    "/api/models/instances",
    "/api/projects",
    "/api/resolvers",
    "/api/retention-policies",
    "/api/roles",
    "/api/user-mappings",
    "/api/users",
    "/api/workspaces",
)
KNOWLEDGE_BASE_SUBPATHS = (
    "settings-context",
    "grants",
    "folders",
    "file-counts",
    "index",
    "files?deleted=true",
)


def list_items(client, path):
    return get_success_json(client.get(path))["items"]


def post_json(client, path, **body):
    return get_success_json(client.post(path, json=body))


def reconnect_client(client, admin):
    """Return a client with the credential of `client` for the stack that `admin` is connected to."""
    return create_client(admin.base_url, client.token)


def build_large_pdf(text, **options):
    """Build a PDF that contains `text`, padded with random metadata to exceed `MAX_INLINE_BYTES`."""

    def draw_page(canvas):
        canvas.setKeywords(random.Random(0).randbytes(MAX_INLINE_BYTES).hex())
        canvas.drawString(72, 720, text)

    content = build_pdf(draw_page, ["The second page lists spare parts."], **options)
    assert len(content) > MAX_INLINE_BYTES
    return content


def build_reference(order_id):
    return Reference(
        resource_type="order",
        resource_id=order_id,
        resolver_key="orders",
        version=1,
        index_text="Order of tea",
    )


@contextlib.contextmanager
def run_resolver_server():
    """Serve resolver requests. The caller sets `server.resolver` once it has the secret."""

    class RequestHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            request_body = self.rfile.read(int(self.headers["Content-Length"]))
            response_body = asyncio.run(server.resolver.resolve(self.headers["Authorization"], request_body))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(response_body)

    with ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def list_pending_jobs(client):
    return list_items(client, "/api/jobs?limit=200")


def wait_for_jobs(client):
    """Wait until the tenant of `client` has no waiting, running or failed jobs."""

    def assert_no_jobs():
        assert list_pending_jobs(client) == []
        return True

    wait_until(assert_no_jobs, timeout=240, interval=0.5)


class StoredData:
    """Fully processed data in the default tenant, which an upgrade must not change."""

    def __init__(self, admin, provider, resolver_server):
        self.provider = provider
        self._create_identities(admin)
        self._create_handbook(admin)
        self._create_restricted_base(admin)
        self._create_business_index(admin, resolver_server)
        self._create_memories()
        self._create_conversations(admin)
        post_json(admin, "/api/holds", kbCode=self.handbook_code, reason="Audit")
        post_json(admin, "/api/retention-policies", kbCode=self.restricted_code, minSeconds=86400)
        wait_for_jobs(admin)

    def _create_identities(self, admin):
        self.project = create_project(admin)
        self.member = create_user(admin, password=PASSWORD)
        self.group_id = create_group(admin, self.member)
        self.viewer = create_user(admin)
        self.outsider = create_user(admin, scope=create_project(admin))
        self.customer = create_embed_user(
            admin, create_embed_app(admin, allowedOrigins=["https://shop.example"])
        )
        identity = {"domain": self.customer.domain, "subject": self.customer.id}
        post_json(admin, "/api/user-mappings", userId=self.viewer.id, **identity)

    def _create_handbook(self, admin):
        code = self.handbook_code = create_base(admin, childSize=120, childMax=200, topK=7)
        self.originals = {
            "hr/leave.md": LEAVE_TEXT.encode(),
            "hr/报销.md": "# 报销\n\n差旅费用须在三十天内提交报销申请。".encode(),
            "pump.pdf": build_large_pdf("The pump needs new seals every spring."),
            "rooms.csv": b"room,seats\nAurora,12\nBorealis,40\n",
            "edited.md": b"The canteen opens at noon.",
            "disabled.md": b"# Alarm\n\n"
            + b"The alarm code is secret. " * 7
            + b"\n\n# Door\n\nThe door is red.",
            "deleted.md": b"The parking garage is free.",
        }
        file_ids = {
            name: upload_file(admin, code, name, content, metadata=json.dumps({"source": name}))["id"]
            for name, content in self.originals.items()
        }
        files = {name: wait_for_file(admin, code, file_id) for name, file_id in file_ids.items()}
        paths = self.file_paths = {name: f"{KB_PATH}/{code}/files/{file_ids[name]}" for name in files}
        edit = {"baseRevision": files["edited.md"]["revision"], "text": "The canteen opens at eleven."}
        get_success_json(admin.put(f"{paths['edited.md']}/text", json=edit))
        wait_for_file(admin, code, file_ids["edited.md"])
        segments_path = f"{paths['disabled.md']}/segments"
        segment_id = list_items(admin, segments_path)[0]["id"]
        get_success_json(admin.patch(f"{segments_path}/{segment_id}", json={"enabled": False}))
        get_success_json(admin.delete(paths["deleted.md"]))

    def _create_restricted_base(self, admin):
        """Create a project's knowledge base with file grants, embedded by the scripted provider."""
        code = self.restricted_code = "restricted"
        instance_id = self.provider.register_instance(admin, "EMBEDDING")
        settings = {"accessMode": "FILE_GRANTS", "embeddingInstanceId": instance_id}
        post_json(admin, KB_PATH, code=code, name="Restricted", **settings, **self.project)
        names = ("team/plan.md", "personal.md", "board.md")
        file_ids = {name: upload_file(admin, code, name, f"The budget in {name}.")["id"] for name in names}
        for file_id in file_ids.values():
            wait_for_file(admin, code, file_id)
        post_json(admin, f"{KB_PATH}/{code}/grants", domain="platform", group=self.group_id, folder="team")
        create_grant(admin, code, self.viewer, fileId=file_ids["personal.md"])

    def _create_business_index(self, admin, resolver_server):
        self.index_path = f"{INDEXES_PATH}/{post_json(admin, INDEXES_PATH, name='Orders')['id']}"
        self.sync_key = post_json(admin, f"{self.index_path}/sync-keys", sourceSystem="shop")
        resolver_url = f"http://127.0.0.1:{resolver_server.server_port}/resolve"
        resolver = post_json(admin, "/api/resolvers", key="orders", url=resolver_url)
        record = Record(version=1, title="Order 1", text="Two boxes of tea.")
        tenant_id = get_success_json(admin.get("/api/me"))["tenant"]["id"]
        resolver_server.resolver = Resolver(lambda user, reference: record, resolver["secret"], tenant_id)
        self.sync_references(admin)

    def _create_memories(self):
        group_id = post_json(self.member, f"{MEMORIES_PATH}/groups", name="Food")["id"]
        fields = {"type": "PREFERENCE", "tags": ["drink"], "groupId": group_id, "semanticKey": "drink"}
        post_json(self.member, MEMORIES_PATH, content="I prefer oolong tea", **fields)
        post_json(self.member, MEMORIES_PATH, content="我对花生过敏")
        post_json(self.customer, "/api/embed/memories", content="Deliver to the back door")

    def _create_conversations(self, admin):
        chat_instance_id = self.provider.register_instance(admin, "CHAT")
        self.provider.answer = lambda body: "Employees get 25 days [1]."
        workflow = [
            {"type": "retrieve"},
            {"type": "recall_memory"},
            {"type": "answer", "chatInstanceId": chat_instance_id},
        ]
        callers = [{"domain": self.customer.domain}]
        self.agent_code = create_agent(admin, [self.handbook_code], workflow=workflow, callers=callers)
        change_agent(admin, self.agent_code, instructions="Answer briefly.")
        answer = ask_agent(self.member, self.agent_code, LEAVE_QUESTION)
        self.conversation_id = answer["conversationId"]
        get_success_json(self.member.put(f"/ai/answers/{answer['id']}/rating", json={"rating": "UP"}))
        commit_summary(self.member, self.conversation_id, "The trip to Aalborg is in May.")
        self.quoted_answer = post_json(
            admin, "/ai/rag/query", bases=[self.handbook_code], question=LEAVE_QUESTION
        )

    def sync_references(self, admin):
        with BizIndex(str(admin.base_url), self.sync_key["id"], self.sync_key["secret"]) as index:
            return index.upsert([build_reference("1")])

    def record_responses(self, admin):
        """Read all data without changing it, and return the response bodies by request."""
        member, customer = reconnect_client(self.member, admin), reconnect_client(self.customer, admin)
        agent_path = f"{AGENTS_PATH}/{self.agent_code}"
        admin_paths = [*ADMIN_PATHS, agent_path, f"{agent_path}/versions", f"{self.index_path}/sync-keys"]
        admin_paths += [f"/ai/answers/{self.quoted_answer['id']}", f"/api/keys?userId={self.member.id}"]
        responses = {}
        for code in (self.handbook_code, self.restricted_code):
            files_path = f"{KB_PATH}/{code}/files"
            admin_paths += [
                files_path,
                *(f"{KB_PATH}/{code}/{subpath}" for subpath in KNOWLEDGE_BASE_SUBPATHS),
            ]
            for file in list_items(admin, files_path):
                file_path = f"{files_path}/{file['id']}"
                admin_paths += [f"{file_path}/{subpath}" for subpath in ("text", "segments", "revisions")]
                original = admin.get(f"{file_path}/original").raise_for_status().content
                responses[f"{file_path}/original"] = hashlib.sha256(original).hexdigest()
        conversation_path = f"{CONVERSATIONS_PATH}/{self.conversation_id}"
        member_paths = [CONVERSATIONS_PATH, f"{MEMORIES_PATH}/export"]
        member_paths += [
            f"{conversation_path}/{subpath}" for subpath in ("turns", "compactions", "summaries")
        ]
        for client, paths in (
            (admin, admin_paths),
            (member, member_paths),
            (customer, ["/api/embed/memories"]),
        ):
            responses |= {path: get_success_json(client.get(path)) for path in paths}
        return responses | self._record_search_results(admin, member)

    def _record_search_results(self, admin, member):
        summaries_path = f"{CONVERSATIONS_PATH}/{self.conversation_id}/summaries"
        results = {
            "recall": post_json(member, f"{MEMORIES_PATH}/recall", query="I prefer tea", topK=1)["items"],
            "summaries": post_json(member, f"{summaries_path}/search", query="trip to Aalborg")["hits"],
            "records": post_json(admin, f"{self.index_path}/search", query="order of tea"),
        }
        for query in (
            LEAVE_QUESTION,
            "差旅费用报销",
            "pump seals",
            "canteen",
            "alarm door",
            "Borealis seats",
        ):
            for mode in ("keyword", "vector", "hybrid"):
                # A release may change how fusion orders weak hits.
                hits = search_hits(
                    admin, self.handbook_code, query, mode=mode, topK=1 if mode == "hybrid" else 3
                )
                results[f"search {mode} {query}"] = hits
        assert all(results.values()), results
        return results


def search_hits(client, code, query, **options):
    result = post_json(client, "/ai/knowledge/search", bases=[code], query=query, minRelevance=0, **options)
    assert not result["partial"], result["lanes"]
    return result["hits"]


def commit_summary(client, conversation_id, text):
    path = f"{CONVERSATIONS_PATH}/{conversation_id}/compactions"
    post_json(client, path, compactionId="first", phase="COMMITTED", summary=text)


class QueuedData:
    """A tenant and a model catalog that change while the workers are stopped, so that jobs stay queued."""

    def __init__(self, admin, provider):
        provider.pages["/v1/models"] = {"data": [{"id": "scripted"}]}
        source = post_json(admin, CATALOGS_PATH, kind="account", accountId=provider.add_account(admin)["id"])
        self.catalog_path = f"{CATALOGS_PATH}/{source['id']}"
        self.owner = create_tenant(admin)
        self.upload_code, self.rebuilt_code, self.deleted_code = (create_base(self.owner) for _ in range(3))
        for code in (self.rebuilt_code, self.deleted_code):
            upload_and_wait(self.owner, code, "leave.md", LEAVE_TEXT)
        self.erased_user = create_user(self.owner)
        post_json(self.erased_user, MEMORIES_PATH, content="I live in Aarhus")
        self.conversation_id, self.deleted_conversation_id = (
            post_json(self.owner, CONVERSATIONS_PATH)["id"] for _ in range(2)
        )
        commit_summary(self.owner, self.deleted_conversation_id, "The budget is 80.")
        wait_for_jobs(self.owner)

    def enqueue_jobs(self, admin):
        post_json(admin, f"{self.catalog_path}/sync")
        owner = self.owner
        upload_file(owner, self.upload_code, "small.md", "The ferry leaves at nine.")
        encrypted_pdf = build_large_pdf("The ferry returns at five.", encrypt=PASSWORD)
        upload_file(owner, self.upload_code, "large.pdf", encrypted_pdf, password=PASSWORD)
        post_json(owner, f"{KB_PATH}/{self.rebuilt_code}/index/rebuild")
        get_success_json(owner.delete(f"{KB_PATH}/{self.deleted_code}"))
        post_json(owner, MEMORIES_PATH, content="I cycle to work")
        post_json(owner, "/api/memory-outbox/rebuild")
        commit_summary(owner, self.conversation_id, "Sales signs the contract.")
        get_success_json(owner.delete(f"{CONVERSATIONS_PATH}/{self.deleted_conversation_id}"))
        person = {"subject": self.erased_user.id}
        self.erasure_id = post_json(owner, "/api/erasures", person=person, confirmation="ERASE_PERSON")["id"]
        self.job_kinds = {job["kind"] for client in (owner, admin) for job in list_pending_jobs(client)}


class RevokedData:
    """A tenant whose data is revoked after the backup, so that only the revocations file has the change."""

    def __init__(self, admin):
        owner = self.owner = create_tenant(admin)
        self.code = create_base(owner, accessMode="FILE_GRANTS")
        self.reader, self.revoked_key = create_user(owner), create_api_key(owner)
        names = ("granted.md", "revoked.md", "deleted.md")
        file_ids = {
            name: upload_file(owner, self.code, name, f"The budget in {name}.")["id"] for name in names
        }
        self.files = {name: wait_for_file(owner, self.code, file_id) for name, file_id in file_ids.items()}
        self.grant_ids = {
            name: create_grant(owner, self.code, self.reader, fileId=file_ids[name]) for name in names
        }
        self.memories = {text: post_json(owner, MEMORIES_PATH, content=text) for text in ("Tea", "Coffee")}
        wait_for_jobs(owner)

    def revoke_access(self):
        for path in (
            f"/api/keys/{self.revoked_key.key_id}",
            f"{KB_PATH}/{self.code}/grants/{self.grant_ids['revoked.md']}",
            f"{KB_PATH}/{self.code}/files/{self.files['deleted.md']['id']}",
            f"{MEMORIES_PATH}/{self.memories['Coffee']['id']}",
        ):
            get_success_json(self.owner.delete(path))
