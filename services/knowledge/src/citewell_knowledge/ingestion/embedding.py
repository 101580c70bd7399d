"""The embedding step of an import. A long or interrupted run stages its vectors, so that a retry reuses them."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from citewell_common.jobs.kinds import RetryLater
from citewell_contracts.gateway.inference import LocalModelNotReady
from citewell_knowledge.index.embedding import Embedder, process_concurrently, split_into_batches
from citewell_knowledge.index.segments import build_embedding_inputs
from citewell_knowledge.index.vectors import find_stored_vectors, stage_vectors
from citewell_knowledge.index.writer import lock_live_collection
from citewell_knowledge.ingestion.runs import ImportRun

# A run with more embedding requests than this stages its vectors after each of them.
_MAX_REQUESTS_WITHOUT_STAGING = 4
# A run releases its worker slot after a time slice, so that a huge file does not starve other jobs.
_MIN_TIME_SLICE_SECONDS = 30
# Resuming repeats the run's setup. A time slice is at least this many times as long as the setup.
_TIME_SLICE_PER_SETUP_TIME = 10


class RunEmbedder:
    """Computes the vectors of the child segments of one run. All dictionaries are keyed by input digest."""

    def __init__(self, run: ImportRun) -> None:
        self._run = run
        self._start_time = time.monotonic()
        self._embedder = Embedder(run.job.app, run.collection)
        self._input_texts: dict[bytes, str] = {}
        self._file_ids: dict[bytes, str] = {}
        self._unsaved_vectors: dict[bytes, bytes] = {}
        self._save_lock = asyncio.Lock()
        self.vectors: dict[bytes, bytes] = {}

    def collect_inputs(self) -> None:
        """Collect the texts to embed from the enabled files. This is CPU-bound, so call it in a thread."""
        for item in self._run.items:
            for segment in item.segments if item.file.enabled else ():
                for digest, text in build_embedding_inputs(
                    self._run.corpus_id, segment.text, segment.context, segment.children
                ):
                    self._input_texts[digest], self._file_ids[digest] = text, item.file_id

    async def embed_inputs(self) -> None:
        """Fill `vectors`, reusing stored vectors. It stays incomplete if the local model is not ready."""
        run = self._run
        async with run.job.db.begin_transaction() as session:
            self.vectors = await find_stored_vectors(session, run.collection, self._input_texts)
        missing_inputs = (entry for entry in self._input_texts.items() if entry[0] not in self.vectors)
        # Batching texts of similar length reduces padding in the model.
        input_batches = split_into_batches(dict(sorted(missing_inputs, key=lambda entry: len(entry[1]))))
        now = time.monotonic()
        time_slice_end = now + max(
            _MIN_TIME_SLICE_SECONDS, _TIME_SLICE_PER_SETUP_TIME * (now - self._start_time)
        )

        async def embed_batch(inputs: dict[bytes, str]) -> None:
            if time.monotonic() > time_slice_end:
                raise RetryLater
            if run.items:
                new_vectors = await self._embedder.embed_batch(inputs)
                self.vectors |= new_vectors
                self._unsaved_vectors |= new_vectors
            if len(input_batches) > _MAX_REQUESTS_WITHOUT_STAGING:
                await self.save_progress()

        with suppress(LocalModelNotReady):
            await process_concurrently(embed_batch, input_batches)
        run.collection = self._embedder.collection

    async def save_progress(self) -> None:
        """Stage the vectors computed since the last call, for the files that the run may still write."""
        run = self._run
        async with self._save_lock:
            vectors_by_file_id: dict[str, dict[bytes, bytes]] = defaultdict(dict)
            while self._unsaved_vectors:
                digest, vector = self._unsaved_vectors.popitem()
                vectors_by_file_id[self._file_ids[digest]][digest] = vector
            if not vectors_by_file_id:
                return
            async with run.job.db.begin_transaction() as session:
                items = await run.lock_valid_items(session)
                for item in items:
                    item.revision.progress = len(self.vectors) / len(self._input_texts)
                layout = await lock_live_collection(session, run.corpus_id, run.collection)
                for item in items:
                    if item.file_id in vectors_by_file_id:
                        await stage_vectors(session, layout, item.file_id, vectors_by_file_id[item.file_id])
                await run.job.confirm_lease(session)
            # Only attempts without progress count toward `max_attempts`.
            run.job.attempts = 1
