"""Timestamps that cannot be read back in UTC are rejected."""

import pytest

from tests.support.api import get_success_json

OUT_OF_RANGE_TIMESTAMPS = ("9999-12-31T23:59:59-05:00", "0001-01-01T00:00:00+05:00")
MEMORIES_PATH = "/api/me/memories"


@pytest.mark.parametrize("timestamp", OUT_OF_RANGE_TIMESTAMPS)
def test_api_rejects_timestamp_outside_utc_range(owner, timestamp):
    memory = get_success_json(owner.post(MEMORIES_PATH, json={"content": "I prefer tea."}))
    conversation_id = get_success_json(owner.post("/ai/conversations", json={}))["id"]
    event = {"compactionId": "first", "phase": "STARTED", "occurredAt": timestamp}
    responses = [
        owner.post(MEMORIES_PATH, json={"content": "I prefer cocoa.", "expiresAt": timestamp}),
        owner.put(
            f"{MEMORIES_PATH}/{memory['id']}",
            json={"baseRevision": memory["revision"], "expiresAt": timestamp},
        ),
        owner.post(f"/ai/conversations/{conversation_id}/compactions", json=event),
        owner.post("/api/keys", json={"name": "Key", "expiresAt": timestamp}),
    ]
    assert [response.status_code for response in responses] == [422] * len(responses)
    assert all("years 1 to 9999" in response.json()["detail"] for response in responses)
    assert len(get_success_json(owner.get(MEMORIES_PATH))["items"]) == 1


def test_api_accepts_last_utc_timestamp(owner):
    expires_at = "9999-12-31T23:59:59Z"
    get_success_json(owner.post(MEMORIES_PATH, json={"content": "I prefer tea.", "expiresAt": expires_at}))
    assert [memory["expiresAt"] for memory in get_success_json(owner.get(MEMORIES_PATH))["items"]] == [
        expires_at
    ]
