"""Tests of provider URL validation and normalization, which open no connection."""

import pytest

from citewell_common.outbound import AddressRefused
from citewell_gateway.accounts.urls import is_same_origin, normalize_base_url
from citewell_gateway.providers.registry import PRESETS


def test_is_same_origin_compares_scheme_host_and_port():
    assert is_same_origin("https://Models.example/a", "https://models.example:443/b")
    for other_url in ("http://models.example", "https://models.example:444", "https://eu.models.example"):
        assert not is_same_origin("https://models.example", other_url)


@pytest.mark.parametrize(
    "url",
    [
        None,
        "http://169.254.1.1/v1",
        "http://[fe80::1]/",
        "ftp://x.example",
        "https://a:b@x.example",
        "https://x.example?key=1",
    ],
)
def test_normalize_base_url_rejects_invalid_url(url):
    with pytest.raises(AddressRefused):
        normalize_base_url(url, PRESETS["openai-compatible"])


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_normalize_base_url_returns_api_root(path):
    assert normalize_base_url(f" https://x.example{path}", PRESETS["openai"]) == "https://x.example/v1"
