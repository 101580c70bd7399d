"""Tests of links, lists, code blocks, superscripts and struck-out text in Markdown and HTML."""

import pytest

FORM_URL = "https://forms.example.org/expenses"


@pytest.mark.parametrize("file_name", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It costs <del>25</del> <ins>32</ins> euros.", "It costs 32 euros."),
        ("Wait <s>30 <b>days</b></s> 90 days.", "Wait 90 days."),
        ("It holds 10<sup>3</sup> boxes at 18<sup>1</sup>.", "It holds 10^3 boxes at 18^1."),
        ("On the 2<sup>nd</sup>, H<sub>2</sub>O and 101<sub>2</sub>.", "On the 2nd, H2O and 101_2."),
        ('Born in 1970<sup><a href="#n">[4]</a></sup>, 2<sup>n + 1</sup>.', "Born in 1970^4, 2^(n + 1)."),
        ("Note <sup>1</sup>5 days.", "Note ^1 5 days."),
        (f'Use <a href="{FORM_URL}">the <b>form</b></a>.', f"Use [the form]({FORM_URL})."),
        (f'Use <a href="{FORM_URL}">{FORM_URL}</a>.', f"Use {FORM_URL}."),
        ('See <a href="/a (b)">it</a>.', "See [it](/a%20%28b%29)."),
        ('Do <a href="javascript:run()">this</a>.', "Do this."),
        ("A 👩\u200d💻 \x1b[1;32mpassed\x1b[0m\x1b[?25h.", "A 👩\u200d💻 passed."),
    ],
)
def test_inline_html_keeps_its_meaning(parse_content, file_name, markup, expected):
    assert parse_content(file_name, markup).text == expected


def test_html_styles_strike_out_and_raise_text(parse_content):
    page = """<style>.c1, p.c2 {text-decoration: line-through} .up{vertical-align:super}</style>
    <p>Pay <span class="x c1">25</span> 32<span class="up">1</span></p><p class="c2">Old rule</p>
    <ul><li style="text-decoration:line-through">Fax it</li><li>Mail it</li></ul><del><p>Old</p></del>"""
    assert parse_content("a.html", page).text == "Pay 32^1\n\n- Mail it"


def test_markdown_syntax_keeps_links_and_omits_struck_text(parse_content):
    text = f"# [Costs]({FORM_URL})\n\nPay ~~25~~ 32 by [form][f] or <{FORM_URL}>, ~5 ~6.\n\n[f]: {FORM_URL}"
    block = parse_content("a.md", text).blocks[1]
    assert block.text == f"Pay 32 by [form]({FORM_URL}) or {FORM_URL}, ~5 ~6."
    assert block.locator.headings == ["Costs"]


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        (
            "a.md",
            "Steps:\n\n3. Stop\n   it\n   * Wait\n   * ~~Call~~\n3. Run:\n\n   As root.\n\n"
            "```sh\nif x; then\n  up\nfi\n```\n",
        ),
        (
            "a.html",
            "<p>Steps:<ol start=3><li>Stop\nit<ul><li>Wait<li><s>Call</s></ul><li><p>Run:<p>As root.</ol>"
            "<pre><code class='language-sh'><span>if</span> x; then\n  up<br>fi</code></pre>",
        ),
    ],
)
def test_lists_and_code_blocks_keep_their_structure(parse_content, file_name, content):
    assert parse_content(file_name, content).text == (
        "Steps:\n\n3. Stop it\n  - Wait\n4. Run:\n  As root.\n\n```sh\nif x; then\n  up\nfi\n```"
    )


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\n# generated\ntitle: Leave\ndescription: >\n  About leave\ntags: [hr]\n---",
        "---\ntitle: Leave\nsummary: Note: not YAML\n---",
        '+++\ntitle = "Leave"\n+++',
    ],
)
def test_front_matter_is_not_body_text(parse_content, front_matter):
    document = parse_content("a.md", f"{front_matter}\nAsk first.")
    assert (document.text, document.metadata.title) == ("Ask first.", "Leave")


def test_front_matter_values_keep_their_spelling(parse_content):
    text = "---\ncode: 00731\nversion: 1.10\nyear: 2026\ndraft: false\ncountries: [NO, SE]\n---\nAsk first."
    expected = {"code": "00731", "version": "1.10", "year": 2026, "draft": False, "countries": ["NO", "SE"]}
    assert parse_content("a.md", text).metadata.properties == expected


def test_text_between_horizontal_rules_is_not_front_matter(parse_content):
    assert "Be early" in parse_content("a.md", "---\nBe early.\n\n---\nAsk first.").text


@pytest.mark.parametrize("file_name", ["a.html", "a.md"])
def test_html_table_keeps_caption_and_merged_cells(parse_content, file_name):
    table = """<table><caption>Fees in 2026</caption><tr><th>Zone<th>Day<th>Fee
    <tr><td rowspan=2>East<td>Mon<td>4<tr><td>Tue<td>5</table>"""
    block = parse_content(file_name, table).blocks[-1]
    assert (block.text, block.header) == ("Fees in 2026 | Zone: East | Day: Tue | Fee: 5", "Fees in 2026")


def test_relative_links_resolve_against_canonical_url(parse_content):
    page = '<link rel="canonical" href="https://example.org/a/b"><p><a href="c">Next</a>'
    assert parse_content("a.html", page).text == "[Next](https://example.org/a/c)"


@pytest.mark.parametrize(
    "markup",
    [
        '<button aria-controls="p">Can I park?</button><div id="p" hidden>Yes, in zone B.</div>',
        '<button class="accordion">Can I park?</button><div style="display: none"><p>Yes, in zone B.</p></div>',
        '<h5><button aria-expanded="false">Can I park?</button></h5><div hidden>Yes, in zone B.</div>',
        '<p>Can I park?</p><div class="faq-answer" style="display:none">Yes, in zone B.</div>',
    ],
)
def test_accordion_is_expanded_but_a_menu_is_not(parse_content, markup):
    menu = '<button aria-controls="m">Menu</button><div id="m" hidden><a href="/">Home</a></div>'
    page = f"{menu}{markup}<button>Print</button><p hidden>Saved.</p>"
    assert parse_content("a.html", page).text == "Can I park?\n\nYes, in zone B."
