"""A client for one connector that uses the public API."""

from tests.support.api import get_success_json
from tests.support.waiting import wait_until


class ConnectorClient:
    """Creates a connector without a schedule that reads `source` into `knowledge_base`."""

    def __init__(self, knowledge_base, source, **fields):
        self.knowledge_base = knowledge_base
        body = {
            "name": "Test",
            "type": source.type_name,
            "config": source.config,
            "credentials": source.credentials,
        }
        self.id = knowledge_base.request_json(
            "POST", "connectors", **body | {"intervalSeconds": None} | fields
        )["id"]
        self.path = f"connectors/{self.id}"

    def update_fields(self, **fields):
        return self.knowledge_base.request_json("PATCH", self.path, **fields)

    def start_run(self, **fields):
        return self.knowledge_base.request_json("POST", f"{self.path}/runs", **fields)

    def get_run(self, run):
        return self.knowledge_base.get_json(f"{self.path}/runs/{run['id']}")

    def wait_for_run(self, run, expected_state="SUCCEEDED"):
        """Wait until `run` ends. Return it with its `errors` by name, and its non-zero counts as `changes`."""
        wait_until(lambda: self.get_run(run)["state"] != "RUNNING", timeout=240, interval=0.25)
        run = self.get_run(run)
        errors = self.knowledge_base.get_json(f"{self.path}/runs/{run['id']}/errors")["items"]
        assert run["state"] == expected_state, (run, errors)
        changes = {
            name: count
            for name, count in run["counts"].items()
            if count and name not in ("listed", "skipped")
        }
        return run | {"errors": {error["name"]: error["code"] for error in errors}, "changes": changes}

    def run_sync(self, expected_state="SUCCEEDED", **fields):
        return self.wait_for_run(self.start_run(**fields), expected_state)

    def link_identities(self, *links):
        self.knowledge_base.request_json("PATCH", f"{self.path}/identities", links=links)

    def list_files(self):
        """Return the knowledge base's files by name."""
        return {file["name"]: file for file in self.knowledge_base.get_json("files", limit=1000)["items"]}

    def search_names(self, query, client=None):
        """Return the names of the files in which `client`, by default the administrator, finds `query`."""
        body = {
            "bases": [self.knowledge_base.code],
            "query": query,
            "mode": "keyword",
            "minRelevance": 0,
            "topK": 50,
        }
        response = (client or self.knowledge_base.client).post("/ai/knowledge/search", json=body)
        return {hit["fileName"] for hit in get_success_json(response)["hits"]}
