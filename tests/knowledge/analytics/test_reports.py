"""Hit reports, answer ratings, and the erasure and retention of the hit log."""

from tests.support.api import KB_PATH, change_settings, get_success_json, search_base
from tests.support.identities import create_user
from tests.support.retention import create_hold, release_hold, start_erasure, wait_for_receipt
from tests.support.searching import create_base_with_files
from tests.support.waiting import wait_until


def get_report(client, code, name, **parameters):
    return get_success_json(client.get(f"{KB_PATH}/{code}/hits/{name}", params=parameters))


def list_questions(client, code, kind="all"):
    return [
        (item["question"], item["times"])
        for item in get_report(client, code, "questions", kind=kind)["items"]
    ]


def wait_for_searches(client, code, count):
    wait_until(lambda: get_report(client, code, "summary")["total"]["searches"] == count)


def test_reports_count_searches_questions_and_segment_hits(admin):
    code, _ = create_base_with_files(admin)
    assert get_report(admin, code, "summary")["total"]["searches"] == 0
    search_base(admin, code, "a trial", record=False)
    for query in ("annual leave", "annual leave", "passwords", "World Cup"):
        search_base(admin, code, query, topK=1)
    search_base(admin, code, "volcano", topK=1, mode="vector", minRelevance=0, filter={"fileIds": []})
    search_base(admin, code, "leave tax pension", topK=1, mode="keyword", minRelevance=0)
    wait_for_searches(admin, code, 6)

    summary = get_report(admin, code, "summary")
    assert (summary["total"]["noEvidence"], summary["total"]["weak"], summary["total"]["partial"]) == (
        2,
        1,
        0,
    )
    assert sum(day["searches"] for day in summary["days"]) == 6
    assert (
        sum(row["searches"] for row in summary["lanes"] if (row["lane"], row["state"]) == ("vector", "OK"))
        == 5
    )
    assert list_questions(admin, code)[0] == ("annual leave", 2)
    assert sorted(list_questions(admin, code, "noEvidence")) == [("World Cup", 1), ("volcano", 1)]
    assert list_questions(admin, code, "weak") == [("leave tax pension", 1)]

    first_page = get_report(admin, code, "segments", limit=1)
    second_page = get_report(admin, code, "segments", limit=1, cursor=first_page["nextCursor"])
    hit_counts = [(item["fileName"], item["hits"]) for item in first_page["items"] + second_page["items"]]
    assert (hit_counts, second_page["nextCursor"]) == ([("HR/leave.md", 3), ("IT/security.md", 1)], None)
    unhit_segments = get_report(admin, code, "segments", kind="neverHit")["items"]
    assert {item["fileName"] for item in unhit_segments} == {"HR/remote.md", "IT/backup.txt"}
    assert [item["fileName"] for item in get_report(admin, code, "files")["items"]] == [
        "HR/remote.md",
        "IT/backup.txt",
    ]

    get_success_json(admin.delete(f"{KB_PATH}/{code}/files/{first_page['items'][0]['fileId']}"))
    assert [item["fileName"] for item in get_report(admin, code, "segments")["items"]] == ["IT/security.md"]
    assert create_user(admin).get(f"{KB_PATH}/{code}/hits/questions").status_code == 403


def test_rating_counts_once_and_can_be_changed_or_removed(admin):
    code, _ = create_base_with_files(admin)
    answer = get_success_json(admin.post("/ai/rag/query", json={"bases": [code], "question": "annual leave"}))
    for rating, expected in (("UP", (1, 0)), ("DOWN", (0, 1)), ("DOWN", (0, 1)), (None, (0, 0))):
        get_success_json(admin.put(f"/ai/answers/{answer['id']}/rating", json={"rating": rating}))
        total = get_report(admin, code, "summary")["total"]
        assert (total["helpful"], total["unhelpful"]) == expected
        assert list_questions(admin, code, "unhelpful") == [("annual leave", 1)] * expected[1]


def test_erasure_removes_stored_and_buffered_searches(admin):
    code, _ = create_base_with_files(admin, {"a.txt": "text"}, mode="keyword")
    user = create_user(admin)
    search_base(user, code, "written")
    wait_for_searches(admin, code, 1)
    search_base(user, code, "still buffered")
    wait_for_receipt(admin, start_erasure(admin, user))
    search_base(admin, code, "someone else's")
    wait_until(lambda: ("someone else's", 1) in list_questions(admin, code))
    assert list_questions(admin, code) == [("someone else's", 1)]


def test_retention_deletes_expired_searches_unless_held(stack, admin):
    code, _ = create_base_with_files(admin, {"a.txt": "text"}, mode="keyword", hitLogDays=7)
    base_id, user = get_success_json(admin.get(f"{KB_PATH}/{code}"))["id"], create_user(admin)
    for client, query in ((admin, "old"), (user, "old and held"), (admin, "recent")):
        search_base(client, code, query)
    wait_for_searches(admin, code, 3)
    hold = create_hold(admin, person={"subject": user.id})
    stack.run_sql(
        "knowledge",
        "UPDATE hit_log SET created_at = now() - interval '8 days' WHERE base_id = %s AND question <> 'recent'",
        [base_id],
    )

    def sweep_and_list_questions():
        stack.run_sql(
            "knowledge", "UPDATE job SET run_at = now() WHERE kind = 'hits.retention' AND NOT leased"
        )
        return {
            row["question"]
            for row in stack.run_sql("knowledge", "SELECT * FROM hit_log WHERE base_id = %s", [base_id])
        }

    wait_until(lambda: sweep_and_list_questions() == {"recent", "old and held"})
    release_hold(admin, hold)
    change_settings(admin, code, hitLogDays=0)
    wait_until(lambda: sweep_and_list_questions() == set())
