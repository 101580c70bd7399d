"""The wait for local models at the end of `citewell up`."""

from types import SimpleNamespace
from unittest.mock import Mock

from citewell_cli.onboarding import _wait_for_models
from citewell_contracts.gateway.local import LocalModelState


def build_model_page(**states):
    progress = {"total_bytes": 10, "downloaded_bytes": 5}
    return SimpleNamespace(
        items=[
            SimpleNamespace(id=f"local-{name}", name=name, state=LocalModelState(state), **progress)
            for name, state in states.items()
        ]
    )


def test_startup_waits_for_embedder_but_not_for_verifier_download(capsys):
    client = Mock()
    client.call.side_effect = [
        build_model_page(embedding=state, verifier="DOWNLOADING") for state in ("DOWNLOADING", "READY")
    ]
    _wait_for_models(client)
    assert client.call.call_count == 2
    assert "verifier is still downloading" in capsys.readouterr().err
