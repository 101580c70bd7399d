"""Search results with the default embedding model."""

import json

import pytest

from tests.support.api import KB_PATH, change_settings, create_base, get_success_json, search_base
from tests.support.searching import (
    HANDBOOK,
    create_base_with_files,
    get_file_names,
    get_lane_states,
    post_search,
    upload_files,
)

MODES = ("hybrid", "keyword", "vector")


@pytest.mark.parametrize(
    ("question", "file_name"),
    [
        ("How many days of annual leave do employees get?", "HR/leave.md"),
        ("What should I do if my computer is stolen?", "IT/security.md"),
        ("备份多久做一次？", "IT/backup.txt"),
        ("How long are backups kept?", "IT/backup.txt"),
        ("年假有几天？", "HR/leave.md"),
    ],
)
def test_search_finds_keyword_paraphrase_and_cross_language_matches(admin, handbook, question, file_name):
    code, file_ids = handbook
    result = search_base(admin, code, question)
    assert (result["outcome"], result["partial"]) == ("EVIDENCE", False)
    assert get_lane_states(result) == {"keyword": "OK", "vector": "OK", "rerank": "SKIPPED"}
    hit = result["hits"][0]
    assert (hit["fileName"], hit["fileId"]) == (file_name, file_ids[file_name])
    assert hit["matchedText"] in hit["text"]
    assert hit["fileRevision"] in hit["sourceUri"]
    assert hit["locator"]["lines"][0] == 1


@pytest.mark.parametrize(
    "question", ["Who won the World Cup?", "How many days is it to Mars?", "红烧肉怎么做"]
)
def test_unrelated_query_returns_no_evidence_unless_threshold_is_zero(admin, handbook, question):
    result = search_base(admin, handbook[0], question)
    assert (result["outcome"], result["partial"], result["hits"]) == ("NO_EVIDENCE", False, [])
    scores = [hit["score"] for hit in search_base(admin, handbook[0], question, minRelevance=0)["hits"]]
    assert len(scores) == len(HANDBOOK)
    assert scores == sorted(scores, reverse=True)


def test_relevance_threshold_applies_to_empty_and_single_segment_knowledge_base(admin):
    code = create_base(admin)
    assert [search_base(admin, code, "leave", mode=mode)["outcome"] for mode in MODES] == ["NO_EVIDENCE"] * 3
    upload_files(admin, code, {"leave.md": HANDBOOK["HR/leave.md"]})
    for mode in MODES:
        assert get_file_names(
            search_base(admin, code, "How many days of leave do employees get?", mode=mode)
        ) == ["leave.md"]
        assert (
            get_file_names(search_base(admin, code, "What is the boiling point of mercury?", mode=mode)) == []
        )


def test_search_finds_exact_identifier_among_similar_rows(admin):
    rows = "".join(f"KX-{number},steel hinge,aisle {number % 7}\n" for number in range(1000, 1300))
    code, _ = create_base_with_files(admin, {"parts.csv": f"part,name,place\n{rows}"})
    for query in (
        "KX-1187",
        "kx-1187",
        "ＫＸ－１１８７",
        "kx1187",
        "请问KX-1187放在哪里？",
        "Where is hinge KX-1187?",
    ):
        for mode in ("hybrid", "keyword"):
            hit = search_base(admin, code, query, mode=mode)["hits"][0]
            assert "KX-1187" in hit["matchedText"], (query, mode)
            assert hit["locator"]["rows"][0] <= 189 <= hit["locator"]["rows"][1]
    for number in range(1003, 1300, 23):
        query = f"你好，麻烦帮我查一下仓库里编号为KX-{number}的零件现在放在哪个位置，还有多少库存？"
        assert f"KX-{number}" in search_base(admin, code, query)["hits"][0]["matchedText"]


def test_keyword_search_supports_multiple_scripts(admin):
    texts = {
        "zh.txt": ("员工出差住宿费的上限是每晚五百元。", "宿", "宿费", "住宿費"),
        "ja.txt": ("来週は東京タワーでカメラのイベントがあります。", "カメラ", "東京"),
        "ko.txt": ("회의는 서울에서 월요일에 열립니다.", "서울", "회의"),
        "ru.txt": ("Правила оформления отпусков сотрудников.", "отпуск", "СОТРУДНИКИ"),
        "fr.txt": ("Le résumé est déposé au café.", "resume", "CAFÉ"),
    }
    code, _ = create_base_with_files(admin, {name: text for name, (text, *_) in texts.items()})
    for name, (_, *queries) in texts.items():
        for query in queries:
            assert get_file_names(search_base(admin, code, query, mode="keyword")) == [name], query


@pytest.mark.parametrize(
    "query",
    [
        '"leave',
        "title:leave",
        "leave AND NOT",
        "*",
        "the of and",
        "😀🎉",
        "' OR 1=1 --",
        "\\{%s}",
        "leave " * 1333,
    ],
    ids=lambda query: query[:12],
)
def test_query_syntax_is_treated_as_plain_text(admin, handbook, query):
    for mode in MODES:
        result = search_base(admin, handbook[0], query, mode=mode)
        assert not result["partial"]
        if "leave" in query and mode == "keyword":
            assert get_file_names(result) == ["HR/leave.md"]


@pytest.mark.parametrize(
    "invalid_fields", [{"query": " "}, {"query": "x" * 8001}, {"topK": 101}, {"filter": {"file": "a"}}]
)
def test_invalid_search_request_is_rejected(admin, handbook, invalid_fields):
    response = admin.post(
        "/ai/knowledge/search", json={"bases": [handbook[0]], "query": "leave"} | invalid_fields
    )
    assert response.status_code == 422


@pytest.mark.parametrize("mode", MODES)
def test_filters_apply_in_each_search_mode(admin, mode):
    code, file_ids = create_base_with_files(admin, {"old.txt": "Annual leave is ten days."})
    file_ids |= upload_files(
        admin, code, {"new.txt": "Leave was raised to twenty."}, metadata=json.dumps({"year": 2027})
    )

    def search_with_filter(**search_filter):
        return get_file_names(
            search_base(admin, code, "annual leave", mode=mode, topK=1, minRelevance=0, filter=search_filter)
        )

    assert search_with_filter() == ["old.txt"]
    assert (
        search_with_filter(fileIds=[file_ids["new.txt"]])
        == search_with_filter(metadata={"year": 2027})
        == ["new.txt"]
    )
    assert (
        search_with_filter(fileIds=[])
        == search_with_filter(fileIds=['no"such\\\n{file},'])
        == search_with_filter(metadata={"year": "2027"})
        == []
    )
    assert search_with_filter(fileIds=[file_ids["old.txt"]], metadata={"year": 2027}) == []


def test_search_ranks_knowledge_bases_with_different_models_together(admin, handbook, provider):
    instance_id = provider.register_instance(admin, "EMBEDDING")
    files = {"sabbatical.txt": "Sabbatical leave lasts six months.", "parking.txt": "Parking is free."}
    other_code, _ = create_base_with_files(admin, files, embeddingInstanceId=instance_id)
    for query, expected_code in (("sabbatical leave", other_code), ("paid annual leave", handbook[0])):
        assert (
            search_base(admin, None, query, bases=[handbook[0], other_code, other_code])["hits"][0]["base"]
            == expected_code
        )
    assert (
        post_search(admin, None, "leave", bases=[other_code, "missing"]).json()["code"]
        == "KNOWLEDGE_BASE_NOT_FOUND"
    )


def test_request_options_override_knowledge_base_defaults(admin):
    code, _ = create_base_with_files(admin)
    change_settings(admin, code, mode="vector", topK=2, minRelevance=0, fusion="rrf")
    result = search_base(admin, code, "passwords")
    assert (len(result["hits"]), get_lane_states(result)["keyword"]) == (2, "SKIPPED")
    assert get_file_names(search_base(admin, code, "passwords", mode="hybrid", topK=1)) == ["IT/security.md"]
    get_success_json(admin.put(f"{KB_PATH}/{code}/status", json={"status": "DISABLED"}))
    assert post_search(admin, code, "passwords").json()["code"] == "KNOWLEDGE_BASE_DISABLED"
