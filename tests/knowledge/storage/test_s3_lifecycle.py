"""Tests of storing, purging and erasing content in a Knowledge service that uses S3."""

import time
from datetime import UTC, datetime

import pytest

from citewell_contracts.access import Caller
from citewell_contracts.knowledge.summaries import STORE_SUMMARY, NewSummary
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.retention import ERASE_PERSON, FENCE_PERSON, EraseRequest, FenceRequest
from citewell_knowledge.storage.blobs import get_object_key
from tests.support.api import get_success_json
from tests.support.knowledge_base import KnowledgeBaseClient, generate_paragraphs
from tests.support.retention import find_traces, generate_marker, send_signed_request
from tests.support.waiting import wait_until

BUCKET = "lifecycle"
INTENTS_URL = "/ai/knowledge/reclamation"


@pytest.fixture(scope="module")
def stack(s3, stack_factory):
    s3.client.create_bucket(Bucket=BUCKET, ObjectLockEnabledForBucket=True)
    environment = s3.environment | {"CITEWELL_S3_BUCKET": BUCKET, "CITEWELL_DEFAULT_MODEL": "off"}
    return stack_factory(environment, services=("control", "knowledge", "gateway"), workers=("knowledge",))


def test_purged_file_keeps_deletion_intent_while_s3_object_is_locked(s3, stack):
    knowledge_base, text = KnowledgeBaseClient(stack, stack.create_client()), generate_paragraphs(1, 500)
    file = knowledge_base.import_file("big.txt", text)
    assert knowledge_base.client.get(f"{knowledge_base.url}/files/{file['id']}/original").text == text
    assert knowledge_base.get_json(f"files/{file['id']}/text")["text"] == text

    def list_stored_keys():
        listing = s3.client.list_object_versions(Bucket=BUCKET)
        return [entry["Key"] for entry in listing.get("Versions", []) + listing.get("DeleteMarkers", [])]

    assert len(list_stored_keys()) == 2
    locked_object = {
        "Bucket": BUCKET,
        "Key": get_object_key(
            knowledge_base.execute_sql("SELECT original_id FROM file_revision")[0]["original_id"]
        ),
    }
    s3.client.put_object_legal_hold(**locked_object, LegalHold={"Status": "ON"})
    knowledge_base.request_json("POST", f"files/{file['id']}/purge")
    wait_until(
        lambda: (
            [intent["state"] for intent in get_success_json(knowledge_base.client.get(INTENTS_URL))["items"]]
            == ["LOCKED"]
        )
    )
    (intent,) = get_success_json(knowledge_base.client.get(INTENTS_URL))["items"]
    assert list_stored_keys() == [locked_object["Key"]] and locked_object["Key"] not in str(intent)

    s3.client.put_object_legal_hold(**locked_object, LegalHold={"Status": "OFF"})
    knowledge_base.client.post(f"{INTENTS_URL}/{intent['id']}/retry")
    wait_until(lambda: not get_success_json(knowledge_base.client.get(INTENTS_URL))["items"])
    assert list_stored_keys() == []


def test_erasure_and_purge_remove_all_data_from_bucket(s3, stack):
    """Call Knowledge directly, because it is the only service that stores objects."""
    knowledge_base, summary_marker, file_marker = (
        KnowledgeBaseClient(stack, stack.create_client()),
        generate_marker(),
        generate_marker(),
    )
    owner = Caller.model_validate(get_success_json(knowledge_base.client.get("/api/me")))
    text = f"{summary_marker} {generate_paragraphs(2, 250)}"
    summary = NewSummary(
        conversation_id="c", id="s", text=text, turns=None, events=None, occurred_at=datetime.now(UTC)
    )
    send_signed_request(stack, "runtime", STORE_SUMMARY, summary, owner)
    file = knowledge_base.import_file("big.txt", f"{file_marker} {generate_paragraphs(3, 500)}")
    assert sum(location.startswith("s3://") for location in find_traces(stack, file_marker, s3)) == 2
    wait_until(lambda: "knowledge.passage" in find_traces(stack, summary_marker, s3))

    knowledge_base.request_json("POST", f"files/{file['id']}/purge")
    for operation, request in (
        (FENCE_PERSON, FenceRequest(principals=[owner.principal], at=time.time())),
        (ERASE_PERSON, EraseRequest(id="e", principals=[owner.principal])),
    ):
        send_signed_request(
            stack,
            "control",
            bind_to_service(ServiceName.KNOWLEDGE, operation),
            request,
            Caller.create_system_caller(owner.tenant_id),
        )
    assert find_traces(stack, summary_marker, s3) == set()
    wait_until(lambda: not find_traces(stack, file_marker, s3))
