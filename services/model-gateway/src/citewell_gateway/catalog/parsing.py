"""Parses the pages of a snapshot into model templates, and validates them for publication."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.gateway.templates import TemplateDefaults, TemplateFacts, TemplateState
from citewell_gateway.catalog.snapshot import CatalogRejected
from citewell_gateway.providers.registry import PRESETS

CatalogEntry = dict[str, Any]

_PROVIDERS_BY_MODELS_DEV_ID = {
    "alibaba-cn": "dashscope",
    "siliconflow-cn": "siliconflow",
    "zhipuai": "zhipu",
} | {provider: provider for provider in ("openai", "azure", "anthropic", "deepseek", "cohere")}
# No source states a model's type, so it is inferred from the name. An instance can override it.
# None marks a type that the gateway does not support.
_MODEL_TYPE_PATTERNS = (
    (re.compile(r"rerank"), ModelType.RERANK),
    (re.compile(r"embed|\b(bge|e5|gte)-|minilm"), ModelType.EMBEDDING),
    (re.compile(r"whisper|\btts\b|dall-e|gpt-image|moderation|transcribe|realtime|\bsora\b"), None),
)
_MAX_INVALID_FRACTION = 0.2


@dataclass
class ParsedCatalog:
    # Keyed by provider and model name.
    templates: dict[tuple[str, str], TemplateFacts] = field(default_factory=dict)
    invalid_count: int = 0

    def add_entry(
        self, provider: str, entry: CatalogEntry, parse_defaults: Callable[[CatalogEntry], dict[str, Any]]
    ) -> None:
        try:
            if template := _parse_template(provider, entry, parse_defaults(entry)):
                self.templates[provider, template.model] = template
        except (KeyError, TypeError, AttributeError, ValueError):
            self.invalid_count += 1

    def check_publishable(self, published_count: int, *, allow_shrink: bool) -> None:
        """Raise `CatalogRejected` if the catalog is empty, malformed or under half of `published_count`."""
        valid_count = len(self.templates)
        if not valid_count:
            raise CatalogRejected("The source lists no supported model.")
        if self.invalid_count > _MAX_INVALID_FRACTION * (valid_count + self.invalid_count):
            raise CatalogRejected(f"{self.invalid_count} of the source's entries cannot be parsed.")
        if valid_count < published_count / 2 and not allow_shrink:
            raise CatalogRejected(
                f"The source lists {valid_count} models, but {published_count} are published. "
                "If that is correct, sync with allowShrink."
            )


def _parse_template(provider: str, entry: CatalogEntry, defaults: dict[str, Any]) -> TemplateFacts | None:
    """Return the template for `entry`, or None if the gateway does not support the model."""
    model_name = entry.get("id") or entry["name"]
    display_name = entry.get("display_name") or entry.get("name") or model_name
    model_type = _infer_model_type(model_name)
    output_modalities = (entry.get("modalities") or {}).get("output") or ["text"]
    if (
        model_type is None
        or model_type not in PRESETS[provider].model_types
        or "text" not in output_modalities
    ):
        return None
    if "\0" in model_name + display_name:
        raise ValueError("PostgreSQL cannot store a name that contains NUL")
    # For an embedding model, models.dev reports the dimensions as the output limit.
    unused_limit = "max_input_tokens" if model_type is ModelType.CHAT else "max_output_tokens"
    if model_type is ModelType.CHAT:
        defaults = defaults | {"context_tokens": defaults["max_input_tokens"]}
    return TemplateFacts(
        provider=provider,
        model=model_name,
        name=display_name,
        type=model_type,
        state=_parse_state(entry),
        defaults=TemplateDefaults(**defaults | {unused_limit: None}),
    )


def _infer_model_type(model_name: str) -> ModelType | None:
    for pattern, model_type in _MODEL_TYPE_PATTERNS:
        if pattern.search(model_name.lower()):
            return model_type
    return ModelType.CHAT


def _parse_state(entry: CatalogEntry) -> TemplateState:
    status = entry.get("status") or entry.get("lifecycle")
    if status == "retired":
        return TemplateState.RETIRED
    is_deprecated = status == "deprecated" or entry.get("expiration_date") or entry.get("shutdown_date")
    return TemplateState.DEPRECATED if is_deprecated else TemplateState.PUBLISHED


def _parse_models_dev_defaults(entry: CatalogEntry) -> dict[str, Any]:
    cost, limit = entry.get("cost") or {}, entry.get("limit") or {}
    return {
        "input_price": cost.get("input"),
        "output_price": cost.get("output"),
        "max_input_tokens": limit.get("input") or limit.get("context") or None,
        "max_output_tokens": limit.get("output") or None,
    }


def parse_context_tokens(entry: CatalogEntry) -> int | None:
    """Return the context window in a model list entry of OpenRouter, Ollama, Anthropic, vLLM or llama.cpp."""
    fields = entry | (entry.get("meta") or {})
    names = ("context_length", "max_input_tokens", "max_model_len", "n_ctx")
    return next((int(fields[name]) for name in names if fields.get(name)), None)


def _parse_model_list_defaults(entry: CatalogEntry) -> dict[str, Any]:
    def parse_price_per_million(key: str) -> float | None:
        price_per_token = float((entry.get("pricing") or {}).get(key, -1))
        # A negative price means that the price is variable.
        return round(price_per_token * 1e6, 6) if price_per_token >= 0 else None

    return {
        "input_price": parse_price_per_million("prompt"),
        "output_price": parse_price_per_million("completion"),
        "max_input_tokens": parse_context_tokens(entry),
    }


def parse_models_dev(pages: list[Any]) -> ParsedCatalog:
    catalog = ParsedCatalog()
    for models_dev_id, provider in _PROVIDERS_BY_MODELS_DEV_ID.items():
        for entry in pages[0].get(models_dev_id, {}).get("models", {}).values():
            catalog.add_entry(provider, entry, _parse_models_dev_defaults)
    return catalog


def parse_model_list(pages: list[Any], provider: str) -> ParsedCatalog:
    """Parse OpenRouter's public model list, or the model list of a provider account."""
    entries = [entry for page in pages for entry in (page["data"] if "data" in page else page["models"])]
    reported_count = pages[0].get("total_count") or pages[0].get("total")
    # Distinct ids are counted, since a list that changes during pagination repeats and skips entries.
    received_count = len({str(entry.get("id", entry)) for entry in entries})
    if reported_count and received_count != reported_count:
        raise CatalogRejected(
            f"The source reports {reported_count} models, but {received_count} were received."
        )
    catalog = ParsedCatalog()
    for entry in entries:
        catalog.add_entry(provider, entry, _parse_model_list_defaults)
    return catalog
