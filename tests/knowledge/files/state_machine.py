"""A reference model of a knowledge base's files, against which the service is checked."""

import asyncio
import random
from unittest import mock

from tests.knowledge.files import workers
from tests.knowledge.files.support import LARGE_FILE_PADDING, build_markdown, split_sections
from tests.support.api import change_settings


class FileStateMachine:
    """Interleaves API requests with jobs that pause after an embedding response and write when resumed."""

    def __init__(self, knowledge_base, worker, instance_ids=(), seed=0):
        self.knowledge_base, self.worker, self.instance_ids = knowledge_base, worker, instance_ids
        self.random = random.Random(seed)
        self.texts_by_revision = {}
        self.revisions_by_file = {}
        self.live_revision_by_file = {}
        self.deleted_file_ids = set()
        self.paused_jobs = []

    async def upload_file(self):
        name = self.random.choice("abc")
        text = build_markdown(self.random.randrange(6), self.random.choice([2, 7]))
        file = self.knowledge_base.upload_file(
            f"{name}.md", text + self.random.choice(["", LARGE_FILE_PADDING])
        )
        self._record_revision(file, text)

    async def roll_back_file(self):
        if file_id := self._choose_file_id():
            revision_id = self.random.choice(self.revisions_by_file[file_id])
            file = self.knowledge_base.request_json("POST", f"files/{file_id}/rollback", revision=revision_id)
            self._record_revision(file, self.texts_by_revision[revision_id])

    async def delete_file(self):
        if file_id := self._choose_file_id():
            self.knowledge_base.request_json("DELETE", f"files/{file_id}")
            self.deleted_file_ids.add(file_id)

    async def restore_or_purge_file(self):
        if self.deleted_file_ids:
            file_id = self.random.choice(sorted(self.deleted_file_ids))
            action = self.random.choice(["restore", "purge"])
            response = self.knowledge_base.send_request("POST", f"files/{file_id}/{action}")
            assert response.is_success or response.json()["code"] == "NAME_TAKEN"
            if response.is_success:
                self.deleted_file_ids.remove(file_id)
            if action == "purge":
                del self.revisions_by_file[file_id]

    async def rebuild_vectors(self):
        if instance_id := self.random.choice([None, *self.instance_ids]):
            change_settings(
                self.knowledge_base.client, self.knowledge_base.code, embeddingInstanceId=instance_id
            )
        else:
            self.knowledge_base.request_json("POST", "index/rebuild")

    async def start_job(self):
        """Run the next job until it ends or receives its first response from another service."""
        if job := await self.worker.claim_next_job(self.random.sample(workers.QUEUES, 3)):
            resume_event, paused_or_done = asyncio.Event(), asyncio.Event()

            async def send_request_and_pause(*arguments):
                response = await self.worker.app.service_client.send_request(*arguments)
                paused_or_done.set()
                await resume_event.wait()
                return response

            service_client = mock.Mock(send_request=send_request_and_pause)
            job.app = mock.Mock(
                wraps=job.app, service_client=service_client, db=job.db, settings=job.app.settings
            )
            task = asyncio.create_task(self.worker.runner.run_job(job))
            task.add_done_callback(lambda _: paused_or_done.set())
            await paused_or_done.wait()
            if not task.done():
                self.paused_jobs.append((resume_event, task))

    async def resume_job(self):
        """Run a random paused job to its end."""
        if self.paused_jobs:
            resume_event, task = self.paused_jobs.pop(self.random.randrange(len(self.paused_jobs)))
            resume_event.set()
            await task

    def check_invariants(self):
        """Assert that listing and search match the reference model, and return the listed files."""
        files = {file["id"]: file for file in self.knowledge_base.get_json("files")["items"]}
        assert files.keys() == self.revisions_by_file.keys() - self.deleted_file_ids
        expected_hits = []
        for file_id, file in files.items():
            live_revision = file["liveRevision"]
            allowed_revisions = (self.live_revision_by_file.get(file_id), self.revisions_by_file[file_id][-1])
            assert live_revision in allowed_revisions, "a superseded revision was published"
            self.live_revision_by_file[file_id] = live_revision
            sections = split_sections(self.texts_by_revision.get(live_revision, ""))
            expected_hits += [(file_id, live_revision, section) for section in sections]
        for mode in ("keyword", "vector"):
            hits = self.knowledge_base.run_search("otter", mode, topK=100)["hits"]
            actual_hits = [(hit["fileId"], hit["fileRevision"], hit["text"]) for hit in hits]
            assert sorted(actual_hits) == sorted(expected_hits)
        return files.values()

    def _choose_file_id(self):
        return self.random.choice(sorted(self.revisions_by_file.keys() - self.deleted_file_ids) or [None])

    def _record_revision(self, file, text):
        self.texts_by_revision[file["revision"]] = text
        self.revisions_by_file.setdefault(file["id"], []).append(file["revision"])
