"""Answers without a chat model, through the public API and with the real local models."""

import pytest

from tests.support.agents import ask_agent, create_agent
from tests.support.api import KB_PATH, get_success_json
from tests.support.commands import CliRunner
from tests.support.identities import create_grant, create_user
from tests.support.searching import create_base_with_files
from tests.support.stacks import wait_for_models

STEPS = [
    "Post the dates of your absence in the team channel, at least two working days ahead, and name a deputy.",
    "Tell your team lead in person or in a call, so that meetings that need you can be moved to other days.",
    "Enter the days in the shared calendar, and mark the hours in which colleagues can expect a quick reply.",
    "Check that the place has a stable network connection, a quiet room for calls and a door that locks.",
    "Collect a privacy screen and a spare charger from the front desk before you leave the building.",
    "Forward your desk phone to your mobile number, and record a short greeting that gives your hours.",
    "Install the pending system updates, because the update server is not reachable from other networks.",
    "Hand the key of the archive room to a colleague who stays on site for the whole time that you are away.",
]
FILES = {
    "gifts.md": "# Gifts\n\n## Allowed\n\n- Accept flowers.\n- Accept a working lunch.\n\n"
    "## Not allowed\n\n- Accept cash from a supplier.\n- Accept a holiday trip.",
    "remote.md": "# Remote work\n\n## Announcing remote days\n\nBefore you work remotely, take these steps:\n\n"
    + "\n".join(f"{number}. {step}" for number, step in enumerate(STEPS, 1)),
    "health.md": "# Health plan\n\nSpouses and children are covered. The plan starts on your first working day.",
    "agreement.md": "# Agreement\n\n## 7. Severability\n\nIf one clause is void, the other clauses stay in force.",
    "hotel-rules-2023.md": "# Hotel rules\n\n## Limit\n\nThe hotel limit per night is 110 euros.",
    "hotel-rules-2025.md": "# Hotel rules\n\n## Limit\n\nA night in a hotel is reimbursed up to 140 euros.",
    "Maple Cleaning contract.txt": "Invoices are due within 20 days.",
    "Rowan Printing contract.txt": "Invoices are due within 50 days.",
    "results.md": "# Norvik Marine annual results\n\nIn 2021 the revenue of Norvik Marine was 48 million euros.",
    "archive.md": "# Archiving\n\nTo archive a project, run:\n\n"
    "```sh\nprojects freeze alpha\nprojects export alpha\n```\n\n"
    "Questions go to [the records team](https://example.org/records).",
    "library.md": "# Library rule\n\nThe library rule was adopted in 2019. It allowed visitors to borrow five books.",
    "faq.md": "# 常见问题\n\n## 导入中断后需要重新开始吗？\n\n不需要。\n\n"
    "## 导出的文件保存多久？\n\n导出的文件保存七天。",
    "rooms.csv": "Room,Floor,Seats\n"
    + "\n".join(f"Room {number},{number % 4},{number + 30}" for number in range(1, 40)),
}


@pytest.fixture(scope="module")
def base_code(admin):
    return create_base_with_files(admin, FILES)[0]


def ask_question(client, base_code, question, **options):
    body = {"bases": [base_code], "question": question, **options}
    return get_success_json(client.post("/ai/rag/query", json=body))


@pytest.mark.parametrize(
    ("question", "expected_texts", "unexpected_text"),
    [
        (
            "can I accept cash from a supplier",
            ["Not allowed\n\n- **Accept cash from a supplier.**"],
            "Spouses",
        ),
        ("steps before I work remotely", ["take these steps:", *STEPS], "cash"),
        ("how do I archive a project", ["```sh\nprojects freeze alpha\nprojects export alpha\n```"], "Hotel"),
        ("who takes questions about archiving", ["[the records team](https://example.org/records)"], "Hotel"),
        ("When are Rowan Printing invoices due?", ["50 days"], "20 days"),
        ("Rowan Printing contract", ["50 days"], "20 days"),
        ("How many seats does Room 17 have?", ["Room: Room 17 | Floor: 1 | Seats: 47"], "Room 18"),
        ("导入到一半断了要重新开始吗", ["导入中断后需要重新开始吗？\n\n不需要。"], "Hotel"),
        (
            "When does the health plan start? What was the revenue of Norvik Marine?",
            ["first working day", "48 million"],
            "Hotel",
        ),
    ],
)
def test_answer_is_readable_unit(admin, base_code, question, expected_texts, unexpected_text):
    answer = ask_question(admin, base_code, question)
    # The confidence of a table query's result does not come from the reranker.
    model_calibration = "VERIFIER" if question.isascii() else "RERANKER"
    expected_calibration = None if answer["citations"][0]["sql"] else model_calibration
    assert (answer["outcome"], answer["calibration"]) == ("ANSWERED", expected_calibration)
    assert [text for text in expected_texts if text not in answer["answer"]] == []
    assert unexpected_text not in answer["answer"]
    assert 0.5 <= answer["confidence"] <= 1
    assert {hit["segmentId"] for hit in answer["related"]}.isdisjoint(
        hit["segmentId"] for hit in answer["citations"]
    )


@pytest.mark.parametrize(
    "question",
    [
        "is acupuncture covered",
        "how much severance do I get",
        "What was the revenue of Halden Steel in 2021?",
        "What was the revenue of Norvik Marine in 2018?",
        "How many seats does Room 55 have?",
        "企业版多少钱一年",
    ],
)
def test_uncovered_question_gets_no_evidence_with_related_passages(admin, base_code, question):
    answer = ask_question(admin, base_code, question)
    assert (answer["outcome"], answer["citations"]) == ("NO_EVIDENCE", [])
    assert 1 <= len(answer["related"]) <= 5
    assert get_success_json(admin.get(f"/ai/answers/{answer['id']}")) == answer


def test_min_confidence_overrides_threshold(admin, base_code):
    assert ask_question(admin, base_code, "is acupuncture covered", minConfidence=0)["outcome"] == "ANSWERED"
    assert (
        ask_question(admin, base_code, "Rowan Printing contract", minConfidence=1)["outcome"] == "NO_EVIDENCE"
    )


def test_current_version_comes_first_unless_question_names_year(admin, base_code):
    answer = ask_question(admin, base_code, "What is the hotel limit per night?")["answer"]
    assert "140 euros" in answer.partition("[1]")[0]
    assert "(2025)" in answer and ("110" not in answer or "(2023)" in answer)
    answer = ask_question(admin, base_code, "What was the hotel limit per night in 2023?")["answer"]
    assert "110 euros" in answer and "140" not in answer


def test_follow_up_marks_sentence_that_answers_it(admin, base_code):
    agent_code = create_agent(admin, [base_code])
    first_answer = ask_agent(admin, agent_code, "When was the library rule adopted?")
    assert "**The library rule was adopted in 2019.**" in first_answer["answer"]
    answer = ask_agent(admin, agent_code, "What did it allow?", first_answer["conversationId"])
    assert "**It allowed visitors to borrow five books.**" in answer["answer"]


@pytest.mark.parametrize(
    ("model_id", "expected_calibration"), [("local-reranker", "SEARCH"), ("local-verifier", "RERANKER")]
)
def test_answer_reports_calibration_without_model(admin, base_code, model_id, expected_calibration):
    get_success_json(admin.post(f"/api/models/local/{model_id}/stop"))
    try:
        answer = ask_question(admin, base_code, "When does the health plan start?")
    finally:
        get_success_json(admin.post(f"/api/models/local/{model_id}/start"))
        wait_for_models(admin)
    assert (answer["outcome"], answer["partial"]) == ("ANSWERED", False)
    assert answer["calibration"] == expected_calibration


def test_stored_answer_drops_related_passage_after_revocation(admin):
    files = {name: FILES[name] for name in ("health.md", "gifts.md", "library.md")}
    code, file_ids = create_base_with_files(admin, files, accessMode="FILE_GRANTS")
    reader = create_user(admin)
    grant_id = create_grant(admin, code, reader, fileId=file_ids["health.md"])
    create_grant(admin, code, reader, fileId=file_ids["library.md"])
    answer = ask_question(reader, code, "is acupuncture covered", minConfidence=1)
    assert [hit["fileName"] for hit in answer["related"]] == ["health.md", "library.md"]
    admin.delete(f"{KB_PATH}/{code}/grants/{grant_id}").raise_for_status()
    stored_answer = get_success_json(reader.get(f"/ai/answers/{answer['id']}"))
    assert stored_answer["related"] == answer["related"][1:]


def test_clients_show_related_passages(stack, admin, base_code, tmp_path):
    citewell = CliRunner(tmp_path, CITEWELL_URL=stack.url, CITEWELL_API_KEY=stack.api_key)
    assert "Spouses and children" in citewell("ask", base_code, "is acupuncture covered").out
    messages = [{"role": "user", "content": "is acupuncture covered"}]
    body = {"model": f"agent:{create_agent(admin, [base_code])}", "messages": messages}
    completion = get_success_json(admin.post("/v1/chat/completions", json=body))
    assert "> Health plan Spouses and children" in completion["choices"][0]["message"]["content"]
