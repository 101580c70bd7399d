"""Tests of answers that need a whole table, through the public API."""

import json

import pytest

from tests.support.agents import ask_agent, create_agent
from tests.support.api import create_base, get_success_json, upload_and_wait
from tests.support.provider import Reply

LIMITS = {f"Depot {number:03}": 100 + number * 37 % 900 for number in range(1, 61)}
DEPOTS = "Depot,Region,Daily limit\n" + "".join(
    f"{name},{'North' if limit % 3 else 'South'},{limit}\n" for name, limit in LIMITS.items()
)
MEAN_QUESTION = "What is the average daily limit of the five largest depots?"
MEAN_SQL = 'SELECT avg(d) AS mean FROM (SELECT "Daily limit" AS d FROM depots ORDER BY 1 DESC LIMIT 5)'
EXPECTED_MEAN = sum(sorted(LIMITS.values())[-5:]) / 5


@pytest.fixture(scope="module")
def depots(admin):
    code = create_base(admin)
    return code, upload_and_wait(admin, code, "depots.csv", DEPOTS)["id"]


def ask_question(admin, depots, question, **options):
    return get_success_json(
        admin.post("/ai/rag/query", json={"bases": [depots[0]], "question": question, **options})
    )


def test_answer_without_a_model_is_computed_over_all_rows(admin, depots):
    answer = ask_question(admin, depots, "How many depots are there?")
    assert (answer["outcome"], answer["answer"]) == ("ANSWERED", "Count: 60 [1]")
    (citation,) = answer["citations"]
    assert citation["text"].startswith(f"Query: {citation['sql']}\nResult:\ncount: 60")
    assert (citation["locator"], "Rows used: 60 of 60" in citation["text"]) == ({"rows": [2, 61]}, True)
    assert citation["sql"] in [evidence["query"] for evidence in answer["evidence"]]
    assert get_success_json(admin.get(f"/ai/answers/{answer['id']}"))["citations"] == answer["citations"]
    highest = ask_question(admin, depots, "Which depot has the highest daily limit?")
    assert highest["answer"].startswith(f"Depot: {max(LIMITS, key=LIMITS.get)} |")


@pytest.mark.parametrize("question", ["What is the daily limit of Depot 150?", MEAN_QUESTION])
def test_doubtful_question_has_no_evidence_and_the_table_as_related(admin, depots, question):
    answer = ask_question(admin, depots, question)
    assert (answer["outcome"], answer["related"][0]["fileName"]) == ("NO_EVIDENCE", "depots.csv")


def test_answer_node_lets_the_model_write_and_correct_a_query(admin, depots, provider, chat_model_id):
    def cite_result(body):
        (number,) = [
            json.loads(line)["number"]
            for message in body["messages"]
            for line in message["content"].split("\n")
            if "Query: SELECT" in line
        ]
        return f"It is {EXPECTED_MEAN} [{number}]."

    provider.replies += ["SELECT missing FROM depots", f"```sql\n{MEAN_SQL}\n```"]
    provider.answer = cite_result
    answer = ask_question(admin, depots, MEAN_QUESTION, chatInstanceId=chat_model_id)
    assert (answer["outcome"], answer["citations"][0]["sql"]) == ("ANSWERED", MEAN_SQL)
    assert answer["citations"][0]["matchedText"] == f"mean: {EXPECTED_MEAN}"
    _, correction_request, answer_request = map(json.dumps, provider.get_request_bodies("chat/completions"))
    assert ("failedStatement" in correction_request, "only some rows" in answer_request) == (True, True)


def test_tool_loop_cites_a_table_query(admin, depots, provider, chat_model_id):
    code = create_agent(
        admin,
        [depots[0]],
        workflow=[{"type": "tool_loop", "chatInstanceId": chat_model_id}],
    )
    arguments = {"sourceUri": f"citewell://source/{depots[1]}", "sql": MEAN_SQL}
    provider.replies += [Reply(tool_calls=[("query_table", arguments)]), f"It is {EXPECTED_MEAN} [1]."]
    answer = ask_agent(admin, code, MEAN_QUESTION)
    assert (answer["outcome"], answer["citations"][0]["sql"]) == ("ANSWERED", MEAN_SQL)
    assert get_success_json(admin.get(f"/ai/answers/{answer['id']}"))["citations"] == answer["citations"]
