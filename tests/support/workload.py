"""A mixed workload that records acknowledged writes and checks later responses against them."""

import contextlib
import itertools
import random
import threading
import time
from collections import Counter

import httpx

from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait, wait_for_file
from tests.support.identities import create_user
from tests.support.waiting import wait_until

MEMORIES_PATH = "/api/me/memories"
STATIC_TEXT = "The lighthouse at Skagen was built in 1858."
_RECOVERY_TIMEOUT_SECONDS = 300
# Makes a file large enough to be stored in the object store rather than the database.
_PADDING = "\n" * 40_000


def _build_marker(number):
    """Encode `number` as a unique search token."""
    return "zq" + "".join(chr(ord("k") + int(digit)) for digit in f"{number:07d}") + "x"


class Workload:
    def __init__(self, admin, seed, writers=2, readers=2):
        self._admin = admin
        self.mutable_base_code, self.restricted_base_code, self.static_base_code = (
            create_base(admin),
            create_base(admin, accessMode="FILE_GRANTS"),
            create_base(admin),
        )
        upload_and_wait(admin, self.static_base_code, "lighthouse.md", STATIC_TEXT + _PADDING)
        self._restricted_file_id = upload_and_wait(
            admin, self.restricted_base_code, "secret.md", "The vault code is 4417."
        )["id"]
        self._viewer, self._unauthorized_user = create_user(admin), create_user(admin)
        self._id_counter = itertools.count()
        # The current marker of each acknowledged file or memory, by id.
        self.files, self.memories = {}, {}
        self._deleted_file_markers, self._deleted_memory_markers = [], []
        self.counts, self.violations = Counter(), []
        self._stop_event = threading.Event()
        steps = (
            [self._write_file] * writers
            + [self._check_queries] * readers
            + [self._write_memory, self._check_grant_revocation]
        )
        self._threads = [
            threading.Thread(
                target=self._run_loop, args=(step, random.Random(f"{seed} {number}")), daemon=True
            )
            for number, step in enumerate(steps)
        ]

    @contextlib.contextmanager
    def run_in_background(self):
        for thread in self._threads:
            thread.start()
        try:
            yield self
        finally:
            self._stop_event.set()
            for thread in self._threads:
                thread.join()

    def verify_writes(self):
        """Assert that all acknowledged writes and deletions persisted. Call after the workload stops."""
        assert not self.violations, self.violations
        for file_id, marker in self.files.items():
            wait_for_file(self._admin, self.mutable_base_code, file_id)
            assert file_id in [
                hit["fileId"]
                for hit in self._search_base(self._admin, self.mutable_base_code, marker, "keyword")
                if marker in hit["text"]
            ]
        for marker in self._deleted_file_markers:
            self._assert_not_searchable(marker, "hybrid")
        for marker in self.memories.values():
            wait_until(lambda marker=marker: marker in self._recall_memories(marker))
        for marker in self._deleted_memory_markers:
            assert marker not in self._recall_memories(marker)

    def _run_loop(self, step, rng):
        file_names = {}
        try:
            while not self._stop_event.wait(rng.uniform(0.05, 0.4)):
                step(rng, file_names)
        except Exception as error:
            self.violations.append(f"{step.__name__}: {error!r}")

    def _send_with_retry(self, client, method, path, *, ignore_not_found=False, **request):
        """Send a request, retrying 5xx responses and transport errors until `_RECOVERY_TIMEOUT_SECONDS`."""
        deadline = time.monotonic() + _RECOVERY_TIMEOUT_SECONDS
        while True:
            try:
                response = client.request(method, path, **request)
                if response.status_code < 500:
                    self.counts["acknowledged"] += 1
                    return (
                        None
                        if ignore_not_found and response.status_code == 404
                        else get_success_json(response)
                    )
                outage = f"{response.status_code} {response.json()['code']}"
            except httpx.TransportError:
                outage = "no reply"
            self.counts[outage] += 1
            assert time.monotonic() < deadline, f"{method} {path} did not recover: {outage}"
            time.sleep(0.3)

    def _search_base(self, client, base_code, query, mode, **options):
        request = {"bases": [base_code], "query": query, "mode": mode, "minRelevance": 0, **options}
        result = self._send_with_retry(client, "POST", "/ai/knowledge/search", json=request)
        assert result["hits"] or not result["partial"], f"an outage was reported as no evidence: {result}"
        if any(lane["state"] in ("DOWN", "TIMEOUT") for lane in result["lanes"].values()):
            self.counts["lane down"] += 1
        return result["hits"]

    def _recall_memories(self, marker):
        return str(
            self._send_with_retry(self._admin, "POST", f"{MEMORIES_PATH}/recall", json={"query": marker})[
                "items"
            ]
        )

    def _assert_not_searchable(self, marker, mode):
        hits = self._search_base(self._admin, self.mutable_base_code, marker, mode)
        assert not any(marker in hit["text"] for hit in hits), f"deleted text was returned: {marker}"

    def _write_file(self, rng, file_names):
        marker, action_sample = _build_marker(next(self._id_counter)), rng.random()
        file_id = rng.choice(list(file_names)) if file_names and action_sample < 0.5 else None
        if file_id and action_sample < 0.25:
            self._send_with_retry(
                self._admin,
                "DELETE",
                f"{KB_PATH}/{self.mutable_base_code}/files/{file_id}",
                ignore_not_found=True,
            )
            del file_names[file_id]
            self._deleted_file_markers.append(self.files.pop(file_id))
            self._assert_not_searchable(self._deleted_file_markers[-1], "keyword")
            return
        name = file_names[file_id] if file_id else f"{next(self._id_counter)}.md"
        content = f"The shipment {marker} has left the harbour." + rng.choice(["", "", _PADDING])
        file = self._send_with_retry(
            self._admin,
            "POST",
            f"{KB_PATH}/{self.mutable_base_code}/files",
            files={"file": (name, content.encode())},
        )
        file_names[file["id"]], self.files[file["id"]] = name, marker

    def _check_queries(self, rng, _):
        mode = rng.choice(["hybrid", "keyword", "vector"])
        question = "When was the lighthouse at Skagen built?"
        assert self._search_base(self._admin, self.static_base_code, question, mode), (
            "a stored passage was not found"
        )
        answer = self._send_with_retry(
            self._admin,
            "POST",
            "/ai/rag/query",
            json={"bases": [self.static_base_code], "question": question},
        )
        assert answer["outcome"] == "ANSWERED", f"expected outcome ANSWERED, got {answer['outcome']}"
        assert not self._search_base(
            self._unauthorized_user, self.restricted_base_code, "vault code", mode
        ), "forbidden text was returned"
        if self._deleted_file_markers:
            self._assert_not_searchable(rng.choice(self._deleted_file_markers), mode)

    def _write_memory(self, rng, _):
        if self.memories and rng.random() < 0.3:
            memory_id = rng.choice(list(self.memories))
            self._send_with_retry(
                self._admin, "DELETE", f"{MEMORIES_PATH}/{memory_id}", ignore_not_found=True
            )
            self._deleted_memory_markers.append(marker := self.memories.pop(memory_id))
            assert marker not in self._recall_memories(marker), "a deleted memory was recalled"
        else:
            marker = _build_marker(next(self._id_counter))
            memory = {"content": f"My locker is {marker}", "requestId": marker}
            self.memories[self._send_with_retry(self._admin, "POST", MEMORIES_PATH, json=memory)["id"]] = (
                marker
            )

    def _check_grant_revocation(self, rng, _):
        grants_path, mode = (
            f"{KB_PATH}/{self.restricted_base_code}/grants",
            rng.choice(["hybrid", "keyword", "vector"]),
        )
        grant = self._send_with_retry(
            self._admin,
            "POST",
            grants_path,
            json={
                "domain": self._viewer.domain,
                "subject": self._viewer.id,
                "fileId": self._restricted_file_id,
            },
        )
        assert self._search_base(self._viewer, self.restricted_base_code, "vault code", mode), (
            "an acknowledged grant was lost"
        )
        self._send_with_retry(self._admin, "DELETE", f"{grants_path}/{grant['id']}", ignore_not_found=True)
        assert not self._search_base(self._viewer, self.restricted_base_code, "vault code", mode), (
            "revoked text was returned"
        )
