"""Validation and normalization of provider URLs."""

from citewell_common.outbound import AddressRefused, check_url
from citewell_gateway.providers.registry import Preset

# Users often enter an endpoint's URL instead of the API's base URL.
_ENDPOINT_SUFFIXES = ("/chat/completions", "/embeddings", "/rerank", "/messages")


def normalize_base_url(base_url: str | None, preset: Preset) -> str:
    """Validate `base_url` and strip an endpoint suffix. A missing URL or path defaults to the preset's."""
    if not (base_url := base_url or preset.base_url):
        raise AddressRefused(f"baseUrl is required for this provider ({preset.name}).")
    url = check_url(base_url)
    if url.query_string or url.fragment:
        raise AddressRefused(
            "baseUrl must have no query or fragment. Pass a key as apiKey, and a version as apiVersion."
        )
    path = url.raw_path.rstrip("/")
    for suffix in _ENDPOINT_SUFFIXES:
        path = path.removesuffix(suffix)
    if not path and preset.base_url:
        path = check_url(preset.base_url).raw_path
    return f"{url.origin()}{path}"


def is_same_origin(first_url: str, second_url: str) -> bool:
    first, second = check_url(first_url), check_url(second_url)
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)
