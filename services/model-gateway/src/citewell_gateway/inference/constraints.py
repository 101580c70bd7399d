"""Adapts chat requests to restrictions of a model that its provider reveals by rejecting a request.

Lists of model names would be outdated with each release, and cannot identify an Azure deployment or a proxy's alias.
"""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from enum import Enum

from citewell_common.context import AppContext
from citewell_contracts.gateway.inference import ProviderRefused
from citewell_gateway.providers.base import JsonObject
from citewell_gateway.providers.completions import assemble_completion
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport

_UNSUPPORTED_PATTERN = r"(?=.*(deprecated|unsupported|not support|not allowed|not permitted))"


class Constraint(Enum):
    """Each value is a pattern that matches the provider's error message."""

    NO_TEMPERATURE = rf"{_UNSUPPORTED_PATTERN}.*temperature"
    NO_TOP_P = rf"{_UNSUPPORTED_PATTERN}.*top_p"
    TOOLS_WITHOUT_REASONING = r"(?=.*tools).*reasoning_effort"
    THINKING_ONLY_IN_STREAMS = r".*enable_thinking.*stream"
    STREAMS_ONLY = r".*only supports? stream mode"


class LearnedConstraints(defaultdict[tuple[str, str], set[Constraint]]):
    """Maps an instance id and its model name to the constraints that this process has found."""

    def __init__(self, app: AppContext) -> None:
        super().__init__(set)


class RemoteChat:
    """Executes one chat request, and repeats it whenever a rejection reveals a new constraint."""

    def __init__(self, app: AppContext, model: RemoteModel, body: JsonObject) -> None:
        self._model, self._body = model, body
        self._adapter, self._transport = (
            PRESETS[model.connection.provider].adapter,
            app.get_singleton(Transport),
        )
        self._shared_constraints = app.get_singleton(LearnedConstraints)[model.id, model.model_name]
        # Shared only after a success, since an error message may quote a caller's text that matches a pattern.
        self._constraints = set(self._shared_constraints)

    async def complete_chat(self) -> JsonObject:
        while Constraint.STREAMS_ONLY not in self._constraints:
            try:
                body = self._adapt_body(is_stream=False)
                completion = await self._adapter.complete_chat(self._transport, self._model, body)
            except ProviderRefused as error:
                if not self._add_constraints(error):
                    raise
            else:
                self._shared_constraints |= self._constraints
                return completion
        async with aclosing(self.stream_chat()) as chunks:
            return await assemble_completion(chunks)

    async def stream_chat(self) -> AsyncGenerator[JsonObject]:
        while True:
            body = self._adapt_body(is_stream=True)
            try:
                async with aclosing(self._adapter.stream_chat(self._transport, self._model, body)) as chunks:
                    async for chunk in chunks:
                        yield chunk
            except (
                ProviderRefused
            ) as error:  # It comes from the HTTP status, and so precedes the first chunk.
                if not self._add_constraints(error):
                    raise
            else:
                self._shared_constraints |= self._constraints
                return

    def _adapt_body(self, *, is_stream: bool) -> JsonObject:
        body, defaults = dict(self._body), JsonObject()
        if Constraint.NO_TEMPERATURE in self._constraints:
            body.pop("temperature", None)
        if Constraint.NO_TOP_P in self._constraints:
            body.pop("top_p", None)
        if Constraint.TOOLS_WITHOUT_REASONING in self._constraints and body.get("tools"):
            defaults["reasoning_effort"] = "none"
        if Constraint.THINKING_ONLY_IN_STREAMS in self._constraints and not is_stream:
            defaults["enable_thinking"] = False
        # A reasoning mode that the caller or the instance chose is never overridden.
        extra_body = self._model.settings.extra_body
        return {name: value for name, value in defaults.items() if name not in extra_body} | body

    def _add_constraints(self, error: ProviderRefused) -> bool:
        """Add the constraints that `error` reveals, and return whether any of them is new."""
        if error.members.get("providerStatus") not in (400, 422):
            return False
        matches = {constraint for constraint in Constraint if re.match(constraint.value, error.detail, re.I)}
        if Constraint.THINKING_ONLY_IN_STREAMS in matches & self._constraints:
            matches.add(Constraint.STREAMS_ONLY)  # Thinking was requested, so only a stream can serve it.
        has_new_constraint = not matches <= self._constraints
        self._constraints |= matches
        return has_new_constraint
