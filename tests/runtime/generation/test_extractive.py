import random
import re

import pytest
from markdown_it import MarkdownIt

from citewell_contracts.knowledge.candidates import HitSignals, Neighbors, QueryAnalysis, SegmentPosition
from citewell_contracts.knowledge.passages import Hit, Locator
from citewell_runtime.generation.extractive.candidates import Candidate
from citewell_runtime.generation.extractive.markdown import escape_markdown, format_heading, format_unit
from citewell_runtime.generation.extractive.question import Question
from citewell_runtime.generation.extractive.selection import select_candidates_to_verify
from citewell_runtime.generation.extractive.units import build_unit
from citewell_runtime.generation.extractive.versions import get_recency, is_other_version

FILLER = "The canteen serves soup on most days of the week and stays open until the late afternoon. " * 7


def build_hit(text="", number=0, file_name="a.md", headings=None, **fields):
    return Hit(
        base="base",
        segment_id=str(number),
        file_id=file_name,
        file_name=file_name,
        file_revision="revision",
        text=text,
        matched_text=text,
        score=0.9,
        source_uri=f"{file_name}#{number}",
        locator=Locator(headings=headings),
        **fields,
    )


def build_section_unit(question_text, segment_texts, hit_index=0, gap="\n", headings=None, max_length=1000):
    """Build the unit of one segment. A text of None is a disabled segment."""
    hits = {
        index: build_hit(text, index, headings=headings) for index, text in enumerate(segment_texts) if text
    }
    positions = [SegmentPosition(ordinal=index, gap=gap) for index in hits]
    neighbors = Neighbors(hits=list(hits.values()), positions=positions, evidence="")
    question = Question(question_text, QueryAnalysis(text=question_text))
    return build_unit(
        hits[hit_index], neighbors, lambda text: question.score_sentence(text, frozenset()), max_length
    )


def quote_section(*arguments, **options):
    return format_unit(build_section_unit(*arguments, **options)).rstrip()


def test_unit_is_paragraph_with_decisive_sentence_in_bold():
    text = "The office opens early. Dr. Lee approves refunds within 3.5 days. Parking is free."
    assert quote_section("Who approves refunds?", [text]) == (
        "The office opens early. **Dr. Lee approves refunds within 3.5 days.** Parking is free."
    )


def test_unit_marks_chinese_sentence():
    text = "员工出差须提前申请。住宿费每晚不得超过480元。发票须在十日内提交。"
    assert "申请。**住宿费每晚不得超过480元。** 发票" in quote_section("住宿费每晚最多多少？", [text])


def test_unit_keeps_question_of_bare_answer():
    segments = [f"{FILLER}\n\nIs parking free?", f"No.\n\n{FILLER}"]
    assert "Is parking free?\n\n" in quote_section("parking", segments, hit_index=1, gap="\n\n")


def test_unit_follows_list_across_segments():
    steps = [
        f"{number}. Step {number} has a rather long description of what to do here."
        for number in range(1, 13)
    ]
    segments = [
        f"{FILLER}\n\nTo work remotely:\n\n" + "\n".join(steps[:4]),
        "\n".join(steps[4:8]),
        "\n".join(steps[8:]),
    ]
    unit = build_section_unit("step 6", segments, hit_index=1)
    quote = format_unit(unit).replace("**", "").rstrip()
    assert quote == "To work remotely:\n\n" + "\n".join(steps)
    assert [hit.segment_id for hit in unit.hits] == ["1", "0", "2"]


def test_unit_stops_at_disabled_segment():
    assert quote_section("badge", ["- Get a badge.", None, "- Return the key."]) == "- Get a badge."


def test_unit_keeps_code_block_whole():
    segments = ["Back up with:\n\n```sh\nbackup --to disk", "\nverify items[1]\n```"]
    assert (
        quote_section("back up", segments)
        == "Back up with:\n\n```sh\nbackup --to disk\n\nverify items[1]\n```"
    )


def test_unit_closes_fence_of_cut_code_block():
    code = "\n".join(f"run_step({number})" for number in range(200))
    quote = quote_section("run_step 100", [f"```\n{code}\n```"])
    assert re.fullmatch(r"```\n(run_step\(\d+\)\n)+```", quote)
    assert "run_step(100)" in quote


def test_unit_omits_heading_line_and_other_table_rows():
    rows = [
        f"Part: KX-{number} | Note: Steel. Heavy. | Price: {number - 1000}" for number in (1186, 1187, 1188)
    ]
    text = "Parts\n\n" + "\n".join(rows)
    assert quote_section("What is the price of KX-1187?", [text], headings=["Parts"]) == f"- {rows[1]}"


def test_quote_keeps_links_and_escapes_images_tags_and_markers():
    text = "See [the form](https://example.org/f) ![x](https://example.org/i.png) <img src=x> `<b>` note [2]"
    assert quote_section("form", [text]) == (
        "See [the form](https://example.org/f) !\\[x](https://example.org/i.png) \\<img src=x> `<b>` note (2)"
    )


@pytest.mark.parametrize(
    "text",
    [
        "The box is 10*20*30 mm.",
        r"Open \\server\hr\*.pdf first.",
        "> 50 kg needs two people",
        "# of seats",
        "试用期 1~3 个月，最长 3~6 个月。",
        "Define __init__ and _private_ in snake_case_name.",
        "~~Two tildes~~ and a * b.",
    ],
)
def test_escaped_text_renders_unchanged(text):
    html = MarkdownIt("gfm-like", {"linkify": False}).render(escape_markdown(text))
    assert html == f"<p>{text.replace('>', '&gt;')}</p>\n"


def test_format_heading_stays_on_one_line():
    assert (
        format_heading(["Policy", "Policy", "Not\nallowed"], "2026") == "### Policy > Not allowed (2026)\n\n"
    )


@pytest.mark.parametrize("seed", range(40))
def test_unit_is_bounded_source_text_that_contains_decisive_sentence(seed):
    rng = random.Random(seed)
    pieces = [
        "alpha beta. ",
        "gamma:",
        "\n",
        "\n\n",
        "- ",
        "1. ",
        "```",
        " | ",
        "问题？",
        "句子。",
        "x" * 90,
        " ",
    ]
    segments = [f"a{''.join(rng.choices(pieces, k=rng.randint(0, 60)))}z" for _ in range(rng.randint(1, 5))]
    max_length = rng.choice([200, 1000])
    unit = build_section_unit("alpha gamma", segments, rng.randrange(len(segments)), max_length=max_length)
    spans = [part.span for part in unit.parts]
    assert unit.text == "\n".join(segments)
    assert spans == sorted(spans)
    assert sum(end - start for start, end in spans) <= max_length
    assert any(start <= unit.decisive_span[0] and unit.decisive_span[1] <= end for start, end in spans)
    assert format_unit(unit).strip()


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("Where is room 7?", "Room 007 is upstairs.", False),
        ("Where is room 7?", "Room 12 is upstairs.", True),
        ("Can I return it after 45 days?", "After 30 days it cannot be returned.", False),
        ("room " + "1" * 4400, "Room 12", False),
    ],
    ids=["same", "other", "amount", "long"],
)
def test_question_detects_other_numbered_item(question, text, expected):
    assert Question(question, QueryAnalysis(text=question)).names_other_item(text) is expected


@pytest.mark.parametrize(
    ("question", "heading_path", "text", "expected"),
    [
        ("Is there a fee for refunds?", "Shop > Exchanges and refunds", "An exchange costs 5 euros.", True),
        ("Is there a fee for refunds?", "Shop > Exchanges and refunds", "It costs 5 euros.", False),
        (
            "Is there a fee for refunds?",
            "Exchanges and refunds",
            "A refund costs less than an exchange.",
            False,
        ),
        ("Is there a fee?", "Exchanges and refunds", "An exchange costs 5 euros.", False),
        ("导入失败了怎么办", "导入与导出", "导出失败后请重试。", True),
        ("导出失败了怎么办", "导入与导出", "导出失败后请重试。", False),
    ],
)
def test_names_other_topic_detects_other_half_of_heading(question, heading_path, text, expected):
    assert Question(question, QueryAnalysis(text=question)).names_other_topic(heading_path, text) is expected


@pytest.mark.parametrize(
    ("question", "text", "probabilities", "expected_count"),
    [
        ("Is parking free?", FILLER, [0.9, 0.05, 0.05], 2),
        ("Is parking free?", FILLER, [0.3, 0.3, 0.2, 0.1, 0.1], 3),
        ("Is parking free?", FILLER, [0.125] * 8, 4),
        ("Is parking free?", f"{FILLER} The café’s lot is free.", [0.6, 0.4], 2),
        ("Is parking free?", "停车免费。", [0.6, 0.4], 0),
        ("Is parking free?", "停车免费。", [0.95, 0.05], 1),
        ("停车免费吗", FILLER, [1], 0),
        ("Wie viele Urlaubstage habe ich?", FILLER, [1], 0),
    ],
)
def test_verifier_gets_most_probable_english_candidates(question, text, probabilities, expected_count):
    signals = HitSignals(context="", fusion_score=1, similarity=1)
    ranked = [
        Candidate(
            build_hit(text if rank else FILLER, rank),
            signals,
            rank,
            frozenset(),
            frozenset(),
            0.5,
            probability=probability,
        )
        for rank, probability in enumerate(probabilities)
    ]
    verified = select_candidates_to_verify(Question(question, QueryAnalysis(text=question)), ranked)
    assert verified == ranked[:expected_count]


def test_versions_are_recognized_by_name_and_status():
    old, new = (build_hit(file_name=f"hr/travel-{year}.md") for year in (2024, 2026))
    assert is_other_version(old, new) and get_recency(new) > get_recency(old)
    assert not is_other_version(old, build_hit(file_name="hr/leave-2026.md"))
    assert get_recency(build_hit(file_name="a-20240115.md")) < get_recency(
        build_hit(file_name="a-2024-11-01.md")
    )
    retired = build_hit(file_name="b.md", title="Travel", metadata={"status": "Superseded"})
    current = build_hit(file_name="c.md", title="Travel")
    assert is_other_version(retired, current) and get_recency(current) > get_recency(retired)
