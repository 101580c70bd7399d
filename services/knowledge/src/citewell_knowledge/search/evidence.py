"""Loads the key with which Knowledge signs evidence."""

from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.settings import Settings
from citewell_contracts.evidence import EvidenceSigner


class EvidenceSettings(Settings):
    evidence_key: str = Field(repr=False)


def create_evidence_signer(app: AppContext) -> EvidenceSigner:
    """Create the signer. Pass this function to `AppContext.get_singleton`."""
    return EvidenceSigner(app.get_settings(EvidenceSettings).evidence_key)
