"""Tests of the batch queue in front of a local model."""

import os
import random
import sys
import threading

import numpy as np
import pytest

from citewell_gateway.onnx.batching import (
    LENGTH_STEP,
    MAX_BATCH_TOKENS,
    MAX_CREDIT_TOKENS,
    BatchQueue,
    QueueClosed,
)
from tests.support.waiting import wait_until


def test_batch_queue_groups_texts_by_length_and_returns_rows_in_order():
    def run_batch(texts, padded_length):
        assert all(0 <= padded_length - len(text) < LENGTH_STEP for text in texts)
        assert len(texts) == 1 or len(texts) * padded_length <= MAX_BATCH_TOKENS
        return np.array([[text[0], len(text)] for text in texts])

    rng, queue = random.Random(7), BatchQueue("test", run_batch, thread_count=3)
    requests = [
        [[rng.randrange(10**6)] * rng.choice([1, 5, 6, 90, 700]) for _ in range(rng.randint(1, 60))]
        for _ in range(30)
    ]
    for texts, future in [(texts, queue.submit_texts(texts)) for texts in requests]:
        assert future.result(60).tolist() == [[text[0], len(text)] for text in texts]
    queue.stop_workers()


def test_batch_queue_drops_cancelled_texts_and_isolates_failed_batch():
    resume_event, processed_texts = threading.Event(), []

    def run_batch(texts, padded_length):
        resume_event.wait()
        processed_texts.extend(texts)
        if [0] in texts:
            raise MemoryError
        return np.zeros((len(texts), 1))

    queue = BatchQueue("test", run_batch, thread_count=1)
    failing_future = queue.submit_texts([[0]])
    cancelled_future = queue.submit_texts([[1] * 9])
    successful_future = queue.submit_texts([[2] * 20])
    cancelled_future.cancel()
    resume_event.set()
    assert successful_future.result(60).shape == (1, 1)
    assert isinstance(failing_future.exception(), MemoryError)
    assert [1] * 9 not in processed_texts
    queue.stop_workers()
    with pytest.raises(QueueClosed):
        queue.submit_texts([[3]])


def test_batch_queue_applies_niceness_only_to_its_workers():
    initial_niceness = os.nice(0)
    queue = BatchQueue(
        "test", lambda texts, padded_length: np.array([[os.nice(0)]]), thread_count=1, niceness=1
    )
    assert queue.submit_texts([[1]]).result(60).item() == min(
        initial_niceness + (sys.platform == "linux"), 19
    )
    assert os.nice(0) == initial_niceness
    queue.stop_workers()


def record_processing_order(submissions, **queue_options):
    """Submit each (texts, tenant id) while the worker is busy, and return the first token of each batch."""
    started_event, resume_event, first_tokens = threading.Event(), threading.Event(), []

    def run_batch(texts, padded_length):
        started_event.set()
        resume_event.wait()
        first_tokens.append(texts[0][0])
        return np.zeros((len(texts), 1))

    queue = BatchQueue("test", run_batch, thread_count=1, **queue_options)
    queue.submit_texts([[0]])
    started_event.wait()
    futures = [queue.submit_texts(*submission) for submission in submissions]
    resume_event.set()
    for future in futures:
        future.result(60)
    queue.stop_workers()
    return first_tokens[1:]


def test_batch_queue_serves_new_tenant_first_and_then_shares_tokens_equally():
    submissions = [([[number] * MAX_BATCH_TOKENS], tenant_id) for number, tenant_id in enumerate("ab", 1)]
    order = record_processing_order([submissions[0]] * 50 + [submissions[1]] * 20)
    credit_count = MAX_CREDIT_TOKENS // MAX_BATCH_TOKENS
    assert order[:credit_count] == [2] * credit_count
    assert order[credit_count : credit_count + 20].count(2) == 10


@pytest.mark.parametrize("is_contended", [True, False])
def test_backlog_leaves_one_thread_idle_only_while_tenants_compete(is_contended):
    resume_event, started_tokens = threading.Event(), []

    def run_batch(texts, padded_length):
        started_tokens.append(texts[0][0])
        resume_event.wait()
        return np.zeros((len(texts), 1))

    queue = BatchQueue("test", run_batch, thread_count=3)
    with queue._condition:  # The workers must not start before the whole backlog is there.
        futures = [queue.submit_texts([[1] * MAX_BATCH_TOKENS], "a", is_contended) for _ in range(6)]
    wait_until(lambda: len(started_tokens) == (2 if is_contended else 3))
    futures.append(queue.submit_texts([[2]], "b", is_contended))
    wait_until(lambda: started_tokens == [1, 1, 2 if is_contended else 1])
    resume_event.set()
    assert all(future.result(60).size for future in futures)
    queue.stop_workers()


def test_fifo_batch_queue_finishes_oldest_request_first():
    submissions = [([[number] * 300] * 3 + [[number] * (300 + 2 * number)], "a") for number in (1, 2, 3)]
    assert record_processing_order(submissions, is_fifo=True) == [1] * 4 + [2] * 4 + [3] * 4
