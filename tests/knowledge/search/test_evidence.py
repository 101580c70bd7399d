"""The internal operations through which Runtime retrieves signed evidence and rechecks citations."""

import json

import pytest

from citewell_common.rpc.client import ServiceClient
from citewell_contracts.evidence import EvidenceVerifier
from citewell_contracts.knowledge.search import RECHECK, RETRIEVE, RecheckRequest, RetrieveRequest
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import Forbidden, NotFound
from tests.support.api import KB_PATH, get_success_json
from tests.support.searching import create_base_with_files, upload_files
from tests.support.services import build_caller, load_settings


@pytest.fixture
async def runtime_client(stack):
    client = ServiceClient(ServiceName.RUNTIME, load_settings(stack.build_environment("runtime")))
    yield client
    await client.aclose()


async def test_retrieve_through_agent_requires_grant_in_caller_domain_but_no_role(
    stack, admin, runtime_client
):
    code, file_ids = create_base_with_files(admin, accessMode="FILE_GRANTS")
    knowledge_base = get_success_json(admin.get(f"{KB_PATH}/{code}"))
    tenant_id, subject = (
        knowledge_base["ownership"]["tenantId"],
        get_success_json(admin.post("/api/users", json={"username": code}))["id"],
    )
    get_success_json(
        admin.post(
            f"{KB_PATH}/{code}/grants", json={"domain": "platform", "subject": subject, "folder": "HR"}
        )
    )
    user = build_caller(tenant_id, subject, role=None)
    request = RetrieveRequest(bases=[knowledge_base["id"]], query="annual leave", through_agent=True)

    result = await runtime_client.send_request(RETRIEVE, request, user)
    public_keys = json.loads(stack.build_environment("runtime")["CITEWELL_EVIDENCE_PUBLIC_KEYS"])
    evidence = EvidenceVerifier(public_keys).verify_hits(
        result.evidence, user.principal, request.query, result.outcome, result.hits
    )
    assert [passage.file_id for passage in evidence.passages] == [file_ids["HR/leave.md"]]

    assert (
        await runtime_client.send_request(
            RETRIEVE, request, build_caller(tenant_id, subject, None, domain="shop")
        )
    ).hits == []
    with pytest.raises(NotFound):
        await runtime_client.send_request(RETRIEVE, request, build_caller("another-tenant", subject))
    with pytest.raises(Forbidden):
        await runtime_client.send_request(RETRIEVE, RetrieveRequest(bases=[code], query="annual leave"), user)


async def test_recheck_returns_only_currently_retrievable_files_and_segments(admin, runtime_client):
    code, file_ids = create_base_with_files(
        admin, {f"{name}.txt": f"Rule {name}." for name in ("unchanged", "replaced", "disabled", "deleted")}
    )
    tenant_id = get_success_json(admin.get(f"{KB_PATH}/{code}"))["ownership"]["tenantId"]
    hits = (
        await runtime_client.send_request(
            RETRIEVE, RetrieveRequest(bases=[code], query="rule"), build_caller(tenant_id)
        )
    ).hits
    segment_ids = [hit.segment_id for hit in hits]
    assert len(segment_ids) == 4
    upload_files(admin, code, {"replaced.txt": "Something else."})
    get_success_json(
        admin.patch(f"{KB_PATH}/{code}/files/{file_ids['disabled.txt']}", json={"enabled": False})
    )
    get_success_json(admin.delete(f"{KB_PATH}/{code}/files/{file_ids['deleted.txt']}"))

    request = RecheckRequest(
        bases=[code, "missing"], file_ids=list(file_ids.values()), segment_ids=[*segment_ids, "x"]
    )
    result = await runtime_client.send_request(RECHECK, request, build_caller(tenant_id))
    assert set(result.readable_file_ids) == {file_ids["unchanged.txt"], file_ids["replaced.txt"]}
    assert [hit.text for hit in result.hits] == ["Rule unchanged."]
    for unauthorized_caller in (build_caller(tenant_id, role=None), build_caller("another-tenant")):
        result = await runtime_client.send_request(RECHECK, request, unauthorized_caller)
        assert (result.readable_file_ids, result.hits) == ([], [])
