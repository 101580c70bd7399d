"""`citewell eval`: question files, labels and metrics."""

import json

import pytest

from citewell_cli.errors import CommandError
from citewell_cli.evaluation.matching import contains_answer
from citewell_cli.evaluation.questions import read_questions, resolve_labels
from citewell_cli.evaluation.scoring import compute_ndcg
from tests.support.agents import create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.searching import create_base_with_files
from tests.support.waiting import wait_until

QUESTIONS_CSV = 'question,files\n"年假，有几天？",HR/leave.md;remote\n\nWho won the World Cup?,\n'
EXPECTED_QUESTIONS = [("年假，有几天？", {"HR/leave.md": 1, "remote": 1}), ("Who won the World Cup?", {})]


def test_compute_ndcg_uses_grades_and_counts_each_file_once():
    assert compute_ndcg(["x", "a", "a", "b"], {"a": 1, "b": 2}) == pytest.approx(
        (1 / 1.58496 + 2 / 2) / (2 + 1 / 1.58496), 1e-5
    )
    assert compute_ndcg(["x", "a"], {"a": 1}, k=1) == 0


@pytest.mark.parametrize(
    "content",
    [
        QUESTIONS_CSV.encode(),
        QUESTIONS_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        QUESTIONS_CSV.replace(",", "\t").encode("utf-16"),
        "\n".join(
            json.dumps({"question": text, "files": list(files)}) for text, files in EXPECTED_QUESTIONS
        ).encode(),
    ],
)
def test_read_questions_supports_formats_and_encodings(tmp_path, content):
    (tmp_path / "questions").write_bytes(content)
    questions = read_questions(tmp_path / "questions")
    assert [(question.question, question.files) for question in questions] == EXPECTED_QUESTIONS


def test_invalid_label_or_column_raises_error_that_names_it(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("question,files\nleave?,report\n")
    with pytest.raises(CommandError, match=r"could be HR/report\.md or IT/report\.md"):
        resolve_labels(read_questions(path), {"HR/report.md": "1", "IT/report.md": "2"})
    with pytest.raises(CommandError, match="'report' is not a file"):
        resolve_labels(read_questions(path), {})
    path.write_text("question,file\nleave?,report\n")
    with pytest.raises(CommandError, match=r"Question 1 .* `files`"):
        read_questions(path)


def test_eval_compares_settings_without_saving_them(admin, citewell, tmp_path):
    kb_code, _ = create_base_with_files(admin)
    path = tmp_path / "questions.csv"
    path.write_text("question,files\n年假有几天？,leave\npasswords,IT/security.md\nWho won the World Cup?,\n")
    reports = citewell(
        "eval", kb_code, path, "--compare", "mode=keyword", "--compare", "minRelevance=0", "--json"
    ).json()
    metrics = {
        name: (report["ndcg"], report["answerableRefused"], report["unanswerableRefused"])
        for name, report in reports.items()
    }
    assert metrics == {"as saved": (1, 0, 1), "mode=keyword": (0.5, 0.5, 1), "minRelevance=0": (1, 0, 0)}
    assert "nDCG@10" in citewell("eval", kb_code, path).out
    assert "cannot set 'colour'" in citewell("eval", kb_code, path, "--compare", "colour=red").err


@pytest.mark.parametrize(
    ("text", "alternatives", "is_match"),
    [
        ("You get **Twenty**  days.", [["twenty days"]], True),
        ("It costs $1,250.00 [3].", [["1250"]], True),
        ("It costs 125 [25].", [["25"]], False),
        ("Use form KX-12.", [["12"]], True),
        ("See [the form](https://example.com/leave).", [["leave"]], False),
        ("Ask your lead.", [["lead", "HR"], ["manager"]], False),
    ],
)
def test_contains_answer_ignores_formatting_and_compares_whole_numbers(text, alternatives, is_match):
    assert contains_answer(text, alternatives) is is_match


@pytest.mark.parametrize(
    ("record", "expected_labels"),
    [
        ({"answers": "25; twenty-five"}, (True, {}, [["25"], ["twenty-five"]])),
        ({"answers": [25, "March"], "all_required": True}, (True, {}, [["25", "March"]])),
        (
            {"answerable": True, "file": "a.md", "must_contain": [["x", "y"]]},
            (True, {"a.md": 1}, [["x", "y"]]),
        ),
        ({"answers": [], "evidence": ["It is so."]}, (True, {}, [["itisso"]])),
        ({"answerable": False, "file": None, "must_contain": []}, (False, {}, [])),
        ({"answers": ""}, (False, {}, [])),
        ({"answerable": None, "answers": []}, (None, {}, [])),
    ],
)
def test_read_questions_supports_each_notation_of_expected_text(tmp_path, record, expected_labels):
    (tmp_path / "questions.jsonl").write_text(json.dumps({"question": "Leave?"} | record))
    (question,) = read_questions(tmp_path)
    assert (question.answerable, question.files, question.expected) == expected_labels


def test_eval_scores_answers_and_adds_unhelpful_questions(admin, citewell, provider, tmp_path):
    kb_code, path, output_path = create_base(admin), tmp_path / "questions.jsonl", tmp_path / "results.jsonl"
    upload_and_wait(
        admin, kb_code, "leave.md", "Employees get 25 days of annual leave. Leave expires on 31 March."
    )
    records = [
        {"question": "How many days of annual leave do employees get?", "answers": ["25"]},
        {"question": "When does annual leave expire?", "answers": ["31 March"]},
        {"question": "Who won the World Cup?", "answers": []},
    ]
    path.write_text("\n".join(map(json.dumps, records)))
    provider.answer = lambda body: "25 days [1]."
    model_id = provider.register_instance(admin, "CHAT")
    expected_scores = {
        "correct": 0.5,
        "wrong": 0.3333,
        "refused": 1,
        "precision": 0.5,
        "visible": 0.5,
        "hitAt1": 1,
    }
    for source in (("--model", model_id), ("--agent", create_agent(admin, [kb_code], model_id))):
        reports = citewell("eval", kb_code, path, *source, "--output", output_path, "--json").json()
        assert expected_scores.items() <= reports["as saved"]["answers"].items()
    results = list(map(json.loads, output_path.read_text().splitlines()))
    assert [result["correct"] for result in results] == [True, False, False]

    answer = get_success_json(admin.post("/ai/rag/query", json={"bases": [kb_code], "question": "Sick pay?"}))
    get_success_json(
        admin.put(f"/ai/answers/{answer['id']}/rating", json={"rating": "DOWN", "comment": "Full pay"})
    )
    assert "Added 1 question." in citewell("eval", kb_code, path, "--add-unhelpful").out
    assert "Added 0 questions." in citewell("eval", kb_code, path, "--add-unhelpful").out
    assert json.loads(path.read_text().splitlines()[-1])["comments"] == ["Full pay"]
    result = citewell("eval", kb_code, path)
    assert "precision" in result.out and "Skipped 1 question" in result.err
    # The hit log is written in the background.
    logged_questions = wait_until(
        lambda: get_success_json(admin.get(f"{KB_PATH}/{kb_code}/hits/questions"))["items"]
    )
    assert [item["question"] for item in logged_questions] == ["Sick pay?"]
