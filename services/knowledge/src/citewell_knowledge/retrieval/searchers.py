"""The searchers of all corpora in one search."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from citewell_knowledge.index.backend import CorpusSearcher
from citewell_knowledge.index.terms import Definition

ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class SearcherGroup:
    searchers: Sequence[CorpusSearcher]
    is_concurrent: bool = False

    @property
    def stale_detail(self) -> str | None:
        return next((searcher.stale_detail for searcher in self.searchers if searcher.stale_detail), None)

    async def call_each(self, call: Callable[[CorpusSearcher], Awaitable[ResultT]]) -> list[ResultT]:
        if self.is_concurrent:
            return await asyncio.gather(*map(call, self.searchers))
        return [await call(searcher) for searcher in self.searchers]

    async def count_segments(self, terms: Sequence[str]) -> list[int]:
        """Return the number of visible segments that contain each of `terms`."""
        counts = await self.call_each(lambda searcher: searcher.count_segments(terms)) if terms else []
        return list(map(sum, zip(*counts, strict=True)))

    async def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        return set().union(*await self.call_each(lambda searcher: searcher.find_definitions(keys)))
