"""Loads the earlier turns that are included in a prompt."""

from collections.abc import Sequence

from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.settings import Settings
from citewell_runtime.conversations import repository
from citewell_runtime.conversations.turns import authorize_turns
from citewell_runtime.generation.citations import parse_sources
from citewell_runtime.generation.context import AnswerContext, Exchange
from citewell_runtime.models.conversations import Conversation


class HistoryLimits(Settings):
    # Exceeding either limit triggers compaction. While that runs, a prompt may hold up to twice as much.
    compact_after_turns: int = Field(default=12, ge=2)
    compact_after_characters: int = Field(default=12_000, ge=1000)
    recent_turns: int = Field(default=4, ge=1)


def count_characters(exchanges: Sequence[Exchange]) -> int:
    return sum(len(exchange.question) + len(exchange.answer) for exchange in exchanges)


def truncate_history(app: AppContext, exchanges: list[Exchange]) -> list[Exchange]:
    """Drop the oldest `exchanges` until the rest is within twice the compaction limits, or only one is left."""
    limits = app.get_settings(HistoryLimits)
    exchanges = exchanges[-2 * limits.compact_after_turns :]
    while len(exchanges) > 1 and count_characters(exchanges) > 2 * limits.compact_after_characters:
        exchanges = exchanges[1:]
    return exchanges


async def load_exchanges(
    answer_context: AnswerContext, conversation: Conversation, first_turn: int, last_turn: int
) -> list[Exchange]:
    """Load the turns from `first_turn` to `last_turn` inclusive, except those that a model may not see."""
    async with answer_context.caller_context.db.begin_snapshot() as session:
        turns = await repository.list_turns_in_range(session, conversation.id, first_turn, last_turn)
    answers = await authorize_turns(answer_context, turns, for_prompt=True)
    return [
        Exchange(turn.question, answer.answer, turn.query, answer, frozenset(parse_sources(turn.sources)))
        for turn, answer in zip(turns, answers, strict=True)
        if not answer.withheld
    ]


async def load_history(answer_context: AnswerContext, conversation: Conversation) -> list[Exchange]:
    """Load the latest turns that are not yet compacted, truncated to the history limits."""
    app = answer_context.caller_context.app
    max_turns = 2 * app.get_settings(HistoryLimits).compact_after_turns
    first_turn = max(conversation.compacted_turns, conversation.turns - max_turns) + 1
    return truncate_history(
        app, await load_exchanges(answer_context, conversation, first_turn, conversation.turns)
    )
