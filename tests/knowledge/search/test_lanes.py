"""Lane failures, reranking, and changes that are concurrent with a search."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import KB_PATH, change_settings, get_success_json, search_base
from tests.support.identities import create_grant, create_user
from tests.support.provider import Fault
from tests.support.searching import (
    create_base_with_files,
    get_file_names,
    get_lane_states,
    post_search,
    upload_files,
)
from tests.support.waiting import wait_until


def test_gateway_outage_returns_partial_hits_or_503_but_never_no_evidence(stack, admin, handbook):
    code = handbook[0]
    with stack.kill_temporarily("gateway"):
        result = search_base(admin, code, "How many days of annual leave do employees get?")
        assert (get_file_names(result), result["partial"]) == (["HR/leave.md"], True)
        assert get_lane_states(result) == {"keyword": "OK", "vector": "DOWN", "rerank": "SKIPPED"}
        assert not search_base(admin, code, "leave", mode="keyword")["partial"]
        for response in (
            post_search(admin, code, "World Cup"),
            post_search(admin, code, "leave", mode="vector"),
        ):
            assert (response.status_code, response.json()["code"]) == (503, "SEARCH_INCOMPLETE")
            assert get_lane_states(response.json())["vector"] == "DOWN"
    assert not search_base(admin, code, "leave")["partial"]


def test_warm_and_restarted_replica_return_same_hits_after_deletes(stack, admin, provider):
    rng, words = random.Random(7), [f"{first}{second}word" for first in "abcdef" for second in "uvwxyz"]
    files = {f"{number}.txt": " ".join(rng.choices(words, k=rng.randint(3, 25))) for number in range(45)}
    code, file_ids = create_base_with_files(
        admin, files, embeddingInstanceId=provider.register_instance(admin, "EMBEDDING")
    )
    queries = [" ".join(rng.sample(words, 3)) for _ in range(5)]

    def run_searches():
        modes = ("hybrid", "keyword", "vector")
        return [
            search_base(admin, code, query, mode=mode, minRelevance=0)["hits"]
            for query in queries
            for mode in modes
        ]

    initial_hits, deleted_ids = run_searches(), list(file_ids.values())[::3]
    for file_id in deleted_ids:
        get_success_json(admin.delete(f"{KB_PATH}/{code}/files/{file_id}"))
        search_base(admin, code, queries[0])
    warm_hits = run_searches()
    assert warm_hits != initial_hits
    assert all(
        len(hits) == 10 and not {hit["fileId"] for hit in hits} & set(deleted_ids) for hits in warm_hits
    )
    stack.stop("knowledge")
    stack.start("knowledge")
    assert run_searches() == warm_hits


def test_change_log_gap_reloads_index(stack, admin):
    code, _ = create_base_with_files(admin, {"a.txt": "walrus"}, mode="keyword")
    assert get_file_names(search_base(admin, code, "walrus")) == ["a.txt"]
    upload_files(admin, code, {"a.txt": "narwhal"})
    stack.run_sql(
        "knowledge",
        "DELETE FROM corpus_change WHERE corpus_id = %s",
        [get_success_json(admin.get(f"{KB_PATH}/{code}"))["id"]],
    )
    assert (
        get_file_names(search_base(admin, code, "walrus")),
        get_file_names(search_base(admin, code, "narwhal")),
    ) == ([], ["a.txt"])


def search_with_concurrent_change(provider, client, code, query, apply_change):
    """Run a search, and call `apply_change` while the query's embedding request is blocked."""
    with ThreadPoolExecutor(1) as pool:
        with provider.hold_requests(lambda request: query in request.body["input"]):
            future = pool.submit(search_base, client, code, query)
            wait_until(lambda: provider.held_count)
            apply_change()
        return future.result()


def test_search_returns_new_text_of_concurrently_replaced_file(admin, provider):
    instance_id = provider.register_instance(admin, "EMBEDDING")
    code, _ = create_base_with_files(
        admin, {"a.txt": "Notice period: ten days."}, embeddingInstanceId=instance_id
    )

    def replace_file():
        upload_files(admin, code, {"a.txt": "Notice period: twenty days."})

    result = search_with_concurrent_change(provider, admin, code, "notice period", replace_file)
    assert [hit["text"] for hit in result["hits"]] == ["Notice period: twenty days."]


def test_concurrently_revoked_file_is_not_sent_to_reranker(admin, provider):
    model_settings = {
        "embeddingInstanceId": provider.register_instance(admin, "EMBEDDING"),
        "rerankInstanceId": provider.register_instance(admin, "RERANK"),
    }
    files = {"open.txt": "Salary is paid monthly.", "secret.txt": "The salary of the director is huge."}
    code, file_ids = create_base_with_files(admin, files, accessMode="FILE_GRANTS", **model_settings)
    user = create_user(admin)
    create_grant(admin, code, user, fileId=file_ids["open.txt"])
    secret_grant_id = create_grant(admin, code, user, fileId=file_ids["secret.txt"])

    def revoke_grant():
        get_success_json(admin.delete(f"{KB_PATH}/{code}/grants/{secret_grant_id}"))

    assert get_file_names(search_with_concurrent_change(provider, user, code, "salary", revoke_grant)) == [
        "open.txt"
    ]
    assert [body["documents"] for body in provider.get_request_bodies("rerank")] == [
        ["Salary is paid monthly."]
    ]


def test_relevance_threshold_applies_to_reranked_score(admin, provider):
    code, _ = create_base_with_files(admin)
    query = "annual leave"
    assert get_file_names(search_base(admin, code, query)) == ["HR/leave.md"]
    provider.score = lambda query, text: 0.99 if "Passwords" in text else 0.0001
    change_settings(admin, code, rerankInstanceId=provider.register_instance(admin, "RERANK", maxRetries=0))

    result = search_base(admin, code, query)
    assert (get_file_names(result), get_lane_states(result)["rerank"]) == (["IT/security.md"], "OK")
    reranked_score = result["hits"][0]["score"]
    assert get_file_names(search_base(admin, code, query, minRelevance=reranked_score)) == ["IT/security.md"]
    assert get_file_names(search_base(admin, code, query, minRelevance=reranked_score + 0.001)) == []
    assert get_file_names(search_base(admin, code, query, rerank=False)) == ["HR/leave.md"]

    provider.fault = lambda request: Fault(500)
    result = search_base(admin, code, query)
    assert (get_file_names(result), result["partial"], get_lane_states(result)["rerank"]) == (
        ["HR/leave.md"],
        True,
        "DOWN",
    )
