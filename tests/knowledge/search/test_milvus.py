"""An installation that switches to Milvus and back, through the public API."""

import pytest

from tests.support.api import KB_PATH, get_success_json, search_base
from tests.support.identities import create_grant, create_user
from tests.support.knowledge_base import get_embedded_texts
from tests.support.milvus import MilvusServer
from tests.support.searching import create_base_with_files, get_file_names, post_search, upload_files
from tests.support.waiting import wait_until

QUERIES = ("annual leave", "备份文件", "pasword characters", "security")


def restart_process(stack, name, environment):
    stack.kill(name)
    stack.supervisor.children[name].environment |= environment
    stack.start(name)


def search_while_available(client, code):
    return post_search(client, code, "annual leave").status_code == 200


def test_installation_switches_to_milvus_and_back_without_embedding_again(stack_factory, provider):
    stack = stack_factory(
        {"CITEWELL_DEFAULT_MODEL": "off"}, ("control", "knowledge", "gateway"), ("knowledge",)
    )
    milvus, admin = MilvusServer(stack.home / "milvus", thread_count=10), stack.create_client()
    stack.supervisor.add_children(milvus.build_child())
    instance_id = provider.register_instance(admin, "EMBEDDING")
    code, file_ids = create_base_with_files(admin, embeddingInstanceId=instance_id, accessMode="FILE_GRANTS")
    user = create_user(admin)
    for name in list(file_ids)[1:]:
        create_grant(admin, code, user, fileId=file_ids[name])

    def search_scores():
        results = [search_base(user, code, query, minRelevance=0) for query in QUERIES]
        assert not any(result["partial"] for result in results)
        return {
            (query, hit["fileName"]): hit["score"]
            for query, result in zip(QUERIES, results, strict=True)
            for hit in result["hits"]
        }

    def wait_until_copied():
        statement = """SELECT FROM corpus LEFT JOIN milvus_copy ON corpus_id = id
            WHERE synced_number IS DISTINCT FROM change_number OR scan_cursor IS NOT NULL"""
        wait_until(lambda: not stack.run_sql("knowledge", f"SELECT 1 WHERE EXISTS ({statement})"))

    expected_scores = pytest.approx(search_scores(), abs=1e-4)
    embedded_texts = [text for text in get_embedded_texts(provider) if text not in QUERIES]
    restart_process(stack, "knowledge", milvus.environment)
    assert search_scores() == expected_scores
    restart_process(stack, "knowledge-worker", milvus.environment)
    wait_until_copied()
    assert search_scores() == expected_scores
    assert [text for text in get_embedded_texts(provider) if text not in QUERIES] == embedded_texts

    with stack.kill_temporarily("milvus"):
        response = post_search(user, code, "annual leave")
        assert (response.status_code, response.json()["code"]) == (503, "SEARCH_INCOMPLETE")
        assert response.json()["lanes"]["keyword"]["state"] == "DOWN"
        new_file_id = upload_files(admin, code, {"walrus.md": "The walrus has tusks."})["walrus.md"]
        grant_id = create_grant(admin, code, user, fileId=new_file_id)
    wait_until(lambda: search_while_available(user, code))
    assert get_file_names(search_base(user, code, "walrus tusks")) == ["walrus.md"]
    wait_until_copied()
    duplicates = user.post(f"{KB_PATH}/{code}/duplicates", json={"text": "The walrus has tusks."})
    assert get_success_json(duplicates)["items"][0]["fileName"] == "walrus.md"
    get_success_json(admin.delete(f"{KB_PATH}/{code}/grants/{grant_id}"))
    assert search_scores() == expected_scores

    restart_process(stack, "knowledge", {"CITEWELL_SEARCH_BACKEND": "local"})
    with stack.kill_temporarily("milvus"):
        assert search_scores() == expected_scores
    get_success_json(admin.delete(f"{KB_PATH}/{code}"))
    wait_until(lambda: not stack.run_sql("knowledge", "SELECT 1 FROM milvus_copy"))
    with milvus.open_client() as client:
        assert [client.query(name, "id >= 0", limit=1) for name in client.list_collections()] == [[], []]
