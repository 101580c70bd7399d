"""The access report with `effective`, compared with what a user without a role retrieves through agents."""

import pytest

from tests.support.agents import create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_project, create_user

TEXT = "The annual bonus is paid in March."


@pytest.fixture
def guest(owner):
    return create_user(owner, role=None)


def create_guest_agent(owner, guest, base_code, *filters, **fields):
    workflow = [*({"type": "retrieve", "filter": item} for item in filters or [None]), {"type": "answer"}]
    callers = [{"domain": guest.domain, "subject": guest.id}]
    return create_agent(owner, [base_code], workflow=workflow, callers=callers, **fields)


def get_report(owner, guest, base_code, **parameters):
    parameters |= {"domain": guest.domain, "subject": guest.id, "effective": True}
    return get_success_json(owner.get(f"{KB_PATH}/{base_code}/access", params=parameters))


def search_through_agent(guest, agent_code):
    body = {"arguments": {"query": "When is the annual bonus paid?"}, "agentCode": agent_code}
    return guest.post("/ai/tools/search_local_memory", json=body)


def test_report_lists_the_files_that_pass_a_filter_of_an_agent(owner, guest):
    base_code = create_base(owner)
    files = {
        name: upload_and_wait(owner, base_code, name, f"{TEXT} See {name}.", metadata=f'{{"year": {year}}}')
        for name, year in (("HR/a.md", 2024), ("HR/b.md", 2024), ("c.md", 2024), ("d.md", 2027))
    }
    agent_code = create_guest_agent(owner, guest, base_code, {"folder": "HR"}, name="People")
    retrieved_text = search_through_agent(guest, agent_code).text
    reported_names = [item["fileName"] for item in get_report(owner, guest, base_code)["items"]]
    assert reported_names == [name for name in files if name in retrieved_text] == ["HR/a.md", "HR/b.md"]
    access = get_report(owner, guest, base_code, fileId=files["c.md"]["id"])["file"]
    assert (access["retrievable"], access["reason"]) == (False, "AGENT_FILTER_EXCLUDES")

    create_guest_agent(owner, guest, base_code, {"metadata": {"year": {"gte": 2025}}}, name="News")
    first_page = get_report(owner, guest, base_code, limit=2, fileId=files["d.md"]["id"])
    assert (first_page["agents"], first_page["file"]["retrievable"]) == (["News", "People"], True)
    last_page = get_report(owner, guest, base_code, cursor=first_page["nextCursor"])
    assert [item["fileName"] for item in last_page["items"]] == ["d.md"]

    create_guest_agent(owner, guest, base_code, {"folder": "HR"}, None)
    assert len(get_report(owner, guest, base_code)["items"]) == len(files)


@pytest.mark.parametrize("change", ["move", "recreate"])
def test_report_omits_an_agent_that_has_lost_the_base(owner, guest, change):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "a.md", TEXT)
    agent_code, base_path = create_guest_agent(owner, guest, base_code), f"{KB_PATH}/{base_code}"
    assert get_report(owner, guest, base_code)["agents"] == ["Helper"]
    if change == "move":
        body = {"baseRevision": get_success_json(owner.get(base_path))["revision"], **create_project(owner)}
        get_success_json(owner.post(f"{base_path}/move", json=body))
    else:
        get_success_json(owner.delete(base_path))
        get_success_json(owner.post(KB_PATH, json={"code": base_code, "name": "Recreated"}))
        file = upload_and_wait(owner, base_code, "a.md", TEXT)
    assert search_through_agent(guest, agent_code).status_code == 404
    report = get_report(owner, guest, base_code, fileId=file["id"])
    assert (report["agents"], report["items"], report["file"]["reason"]) == ([], [], "NO_ROLE_OR_AGENT")
