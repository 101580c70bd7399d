"""Prints a streamed answer: as rendered Markdown on a terminal, and otherwise as plain text."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from citewell_cli.output import print_stderr, print_text, sanitize_text
from citewell_contracts.runtime.answers import Answer, AnswerEvent, AnswerOutcome, Calibration

model_option = click.option(
    "--model", metavar="NAME", help="The name or id of a chat model (default: the knowledge base's, if any)."
)
extractive_option = click.option(
    "--extractive", is_flag=True, help="Quote the best passage, even if the knowledge base has a chat model."
)
plain_option = click.option("--plain", "is_plain", is_flag=True, help="Do not render Markdown on a terminal.")


def print_answer_stream(events: Iterable[AnswerEvent], *, is_plain: bool) -> Answer:
    """Print the text of `events` as it arrives, then the citations, and return the final answer."""
    answers = []
    with (
        _open_plain_output() if is_plain or not sys.stdout.isatty() else _open_markdown_output() as write_text
    ):
        for event in events:
            if event.text:
                write_text(sanitize_text(event.text))
            if event.answer:
                answers.append(event.answer)
    if answers[-1].answer:
        print_text()
    _print_outcome(answers[-1])
    return answers[-1]


@contextmanager
def _open_plain_output() -> Iterator[Callable[[str], None]]:
    deltas = []

    def write_text(text: str) -> None:
        deltas.append(text)
        print(text, end="", flush=True)

    try:
        yield write_text
    finally:
        if deltas:
            print_text()


@contextmanager
def _open_markdown_output() -> Iterator[Callable[[str], None]]:
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.live import Live
    from rich.markdown import Markdown

    # Rich's own parser would drop text in angle brackets as HTML.
    parser, deltas = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]), list[str]()

    def render_markdown() -> Markdown:
        # Without hyperlinks, a link shows its URL, so a document cannot disguise one.
        markdown = Markdown("", hyperlinks=False)
        markdown.parsed = parser.parse("".join(deltas))
        return markdown

    with Live(console=Console(), get_renderable=render_markdown, refresh_per_second=10):
        yield deltas.append


def _print_outcome(answer: Answer) -> None:
    if answer.outcome is AnswerOutcome.NO_EVIDENCE:
        print_text("NO_EVIDENCE. The closest passages:" if answer.related else "NO_EVIDENCE")
        for hit in answer.related:
            print_text(f"- {hit.format_location()}", bold=True)
            print_text(hit.matched_text, indent=2)
    elif answer.outcome is AnswerOutcome.UNGROUNDED:
        print_text("UNGROUNDED: the model's answer cites no passage.")
    for citation in answer.citations:
        print_text(f"[{citation.number}] {citation.format_location()}", bold=True)
    if answer.calibration is Calibration.SEARCH:
        print_stderr("The reranker is not running, so this answer was selected by search scores alone.")
    if answer.truncated:
        print_stderr("The answer was cut off: the chat model stopped before its end.")
    if answer.partial:
        print_stderr("Partial result: a search lane was down, slow or stale.")
