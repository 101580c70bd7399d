"""Tests of the questions that are answered from a table without a chat model."""

import random
import re
from functools import cache

import pytest

from citewell_contracts.knowledge.passages import Hit, Locator
from citewell_knowledge.tables.database import TableDatabase
from citewell_runtime.tables.computed_answers import format_answer
from citewell_runtime.tables.planning import needs_whole_table, plan_query
from tests.support.documents import parse_text

FILES = {
    "depots.csv": """Depot,Region,Daily limit,Opened
Depot 001,North,$100,2019-03-09
Depot 002,North,"$2,500",2021-06-01
Depot 003,South,$40,2021-07-15
Depot 004,North East,$360,2024-01-02
Total,,"$3,000",
""",
    "employees.csv": """Name,Department,Country,City,Salary,Active,Hired
Ann,IT,US,Austin,100,TRUE,2019-03-09
Max,IT,UK,Leeds,200,FALSE,2021-05-01
Eve,Sales,US,Boston,400,TRUE,2021-07-15
Joe,Sales,UK,Leeds,800,TRUE,2024-01-02
Ida,Sales,UK,York,1600,FALSE,2024-03-02
""",
    "firms.csv": "Firm,Revenue (USD millions),Staff\nAlder,1.5,900\nBirch,2.5,3000000\nCedar,40,20\n",
    "员工.csv": "姓名,部门,工资\n张伟,销售部,8000\n李娜,销售部,12000\n王芳,财务部,10000\n",
    "report.md": """| | 2025 | 2024 | 2023 |
|-|-|-|-|
| Licence revenue | $1,200 | $1,000 | $800 |
| Service revenue | 300 | 400 | (50) |
| Total revenue | $1,500 | $1,400 | $750 |
| Margin | 12% | 10% | 9% |
""",
    "benefits.csv": "Benefit,Details\nVacation,25 days a year\nTraining,A maximum of 900 euros\n",
}
NEEDS_TABLE, NOT_A_TABLE_QUESTION = "needs the whole table", "not a table question"


@cache
def load_file(file_name):
    document = parse_text(file_name, FILES[file_name])
    database = TableDatabase(document, file_name)
    hit = Hit.model_construct(file_name=file_name, text=document.text, locator=Locator())
    return database, database.profile_tables("")[0], [hit]


def get_first_answer_line(file_name, question):
    database, table, hits = load_file(file_name)
    plan = plan_query(question, table, hits)
    if plan and (answer := format_answer(question, plan, database.trace_query(plan.sql, 50, 30))):
        return answer.partition("\n")[0]
    return NEEDS_TABLE if needs_whole_table(question, table, hits) else NOT_A_TABLE_QUESTION


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many depots are there?", "Count: 4"),
        ("How many depots are in the North region?", "Count: 2"),
        ("How many depots are not in the South?", "Count: 3"),
        ("How many depots have a daily limit above 300?", "Count: 2"),
        ("How many depots have a daily limit of more than 2000?", "Count: 1"),
        ("How many depots opened in 2021?", "Count: 2"),
        ("How many depots opened in June 2021?", "Count: 1"),
        ("How many regions are there?", "Count: 3 | Rows with these values: 4"),
        ("What is the total daily limit?", "Sum: 3,000"),
        ("What is the average daily limit in the North?", "Average: 1,300"),
        ("Which region has the most depots?", "Region: North | Count: 2"),
        ("What is the difference in daily limit between Depot 001 and Depot 003?", "Difference: 60"),
        ("How many employees are there?", NEEDS_TABLE),
        ("How many depots are closed?", NEEDS_TABLE),
        ("How many depots opened from 2019 to 2021?", "Count: 3"),
        ("How many depots opened from 2019 up to 2021?", NEEDS_TABLE),
        ("What is the total rent?", NEEDS_TABLE),
        ("How many depots opened by 2021?", NEEDS_TABLE),
        ("How many depots are in the West?", NEEDS_TABLE),
        ("What is the average daily limit per region?", NEEDS_TABLE),
        ("Which depot has the highest rent?", NEEDS_TABLE),
        ("Which depot has the second highest daily limit?", NEEDS_TABLE),
        ("Which western depot has the highest daily limit?", NEEDS_TABLE),
        ("What is the daily limit of Depot 150?", NEEDS_TABLE),
        ("What is the region of Depot 360?", NEEDS_TABLE),
        ("Who approves a change of my daily limit?", NOT_A_TABLE_QUESTION),
    ],
)
def test_question_over_records_is_computed_or_refused(question, expected):
    assert get_first_answer_line("depots.csv", question) == expected


@pytest.mark.parametrize(
    ("question", "expected_depot"),
    [
        ("Which depot has the highest daily limit?", "002"),
        ("What is the lowest daily limit in the North?", "001"),
        ("Which depot opened last?", "004"),
        ("Which has the higher daily limit, Depot 003 or Depot 004?", "004"),
        ("Which depot is listed after Depot 002?", "003"),
        ("What is the daily limit of Depot 003?", "003"),
        ("What is the daily limit of Depot 3?", "003"),
    ],
)
def test_question_for_a_row_returns_that_row(question, expected_depot):
    assert get_first_answer_line("depots.csv", question).startswith(f"Depot: Depot {expected_depot} |")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many employees are in IT?", "Count: 2"),
        ("How many employees are in it?", NEEDS_TABLE),
        ("How many employees are in AT?", NEEDS_TABLE),
        ("What is the total salary in the US?", "Sum: 500"),
        ("What is the average salary of IT employees?", "Average: 150"),
        ("What is the salary of Max?", "Name: Max"),
        ("How many employees were hired through 2021?", NEEDS_TABLE),
        ("How many employees were hired through March?", NEEDS_TABLE),
        ("How many employees were hired in 2019 through 2021?", "Count: 3"),
        ("How many employees were hired in May or March?", "Count: 3"),
        ("How many employees were hired from March to May?", NEEDS_TABLE),
        ("Total salary of active employees", "Sum: 1,300"),
        ("How many active employees are there?", "Count: 3"),
        ("How many employees are not active?", "Count: 2"),
        ("Which active employee has the highest salary?", "Name: Joe"),
        ("Average salary by department", NEEDS_TABLE),
        ("Highest salary by department", NEEDS_TABLE),
        ("What is the total salary of employees with a city?", NEEDS_TABLE),
        ("What is the highest salary in Leeds?", "Name: Joe"),
        ("Which person commands the highest salary?", "Name: Ida"),
        ("What is the highest salary in Berlin?", NEEDS_TABLE),
        ("what is berlin's highest salary?", NEEDS_TABLE),
        ("Which employee in Marketing has the highest salary?", NEEDS_TABLE),
        ("which marketing employee has the highest salary?", NEEDS_TABLE),
        ("who in marketing has the lowest salary?", NEEDS_TABLE),
        ("Can you tell me how many employees there are?", "Count: 5"),
        ("I'd like to know how many employees resigned.", NEEDS_TABLE),
        ("What is the median salary?", "Median: 400"),
        ("What is the standard deviation of the salary?", NEEDS_TABLE),
        ("What is the total payroll?", NEEDS_TABLE),
    ],
)
def test_no_condition_of_a_question_is_ignored(question, expected):
    assert get_first_answer_line("employees.csv", question).split(" | ")[0] == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("revenue above 2 million", "Count: 2"),
        ("revenue above 0.01 billion", "Count: 1"),
        ("revenue above 2", "Count: 2"),
        ("revenue above 2,000,000", NEEDS_TABLE),
        ("staff above 2 million", "Count: 1"),
        ("staff above 1,000", "Count: 1"),
        ("staff above 2m", NEEDS_TABLE),
    ],
)
def test_number_is_compared_in_the_scale_of_its_column(condition, expected):
    assert get_first_answer_line("firms.csv", f"How many firms have {condition}?") == expected


def test_partly_negated_values_are_not_counted():
    answer = get_first_answer_line("depots.csv", "How many depots are not in the South and North?")
    assert answer in (NEEDS_TABLE, NOT_A_TABLE_QUESTION)


@pytest.mark.parametrize("comparison", ["has a daily limit higher than", "costs more than", "opened after"])
def test_comparison_with_a_row_does_not_return_adjacent_row(comparison):
    answer = get_first_answer_line("depots.csv", f"Which depot {comparison} Depot 002?")
    assert answer in (NEEDS_TABLE, NOT_A_TABLE_QUESTION)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("一共有多少名员工？", "数量: 3"),
        ("销售部有多少人？", "数量: 2"),
        ("工资超过9000的员工有几个？", "数量: 2"),
        ("销售部的平均工资是多少？", "平均值: 10,000"),
        ("工资总和是多少？", "合计: 30,000"),
        ("谁的工资最高？", "姓名: 李娜 | 部门: 销售部 | 工资: 12000"),
        ("哪个员工的工资最低？", "姓名: 张伟 | 部门: 销售部 | 工资: 8000"),
        ("王芳的工资是多少？", "姓名: 王芳 | 部门: 财务部 | 工资: 10000"),
        ("有多少员工离职了？", NEEDS_TABLE),
    ],
)
def test_chinese_question_is_computed_or_refused(question, expected):
    assert get_first_answer_line("员工.csv", question) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was the total revenue in 2024?", "Total revenue | 2025: $1,500 | 2024: $1,400 | 2023: $750"),
        ("What was the change in licence revenue from 2024 to 2025?", "Change: 200 | Change in percent: 20"),
        ("What is the average service revenue from 2023 to 2025?", "Average: 216.67"),
        ("What is the sum of licence revenue and service revenue in 2024?", "Sum: 1,400"),
        ("What was the change in service revenue from 2023 to 2024?", "Change: 450 | Change in percent: 900"),
        ("In which year was service revenue the highest?", "Result: 2024"),
        ("In how many years did licence revenue exceed 900?", "Count: 2"),
        ("What was the change in licence revenue from 2021 to 2022?", NEEDS_TABLE),
        ("What was the change in Contoso's licence revenue from 2024 to 2025?", NEEDS_TABLE),
    ],
)
def test_question_over_a_cross_table_is_computed_or_refused(question, expected):
    assert get_first_answer_line("report.md", question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "How many vacation days are granted?",
        "What is the maximum budget for training?",
        "What is paid after training?",
    ],
)
def test_figure_that_a_cell_states_is_left_to_quoting(question):
    assert get_first_answer_line("benefits.csv", question) == NOT_A_TABLE_QUESTION


@pytest.mark.parametrize("file_name", FILES)
def test_any_planned_query_is_valid(file_name):
    rng, (database, table, hits) = random.Random(1), load_file(file_name)
    words = re.findall(r"\w+", FILES[file_name])
    keywords = "how many|which|highest|first|after|between|not|or|total|average|change|above|june|多少|最高|以上|'|%|-5"
    for _ in range(400):
        question = " ".join(
            rng.choice(rng.choice([words, keywords.split("|")])) for _ in range(rng.randint(1, 5))
        )
        assert needs_whole_table(question, table, hits) in (True, False)
        if plan := plan_query(question, table, hits):
            assert database.trace_query(plan.sql, 50, 30).columns, question
