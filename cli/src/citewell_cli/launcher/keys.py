"""An installation's secrets, their rotation, and the subset that each service receives."""

import hashlib
import json
import secrets
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from citewell_cli import paths
from citewell_cli.errors import CommandError

KEYS_FILE = "secrets.json"
SERVICES = ("control", "knowledge", "gateway", "runtime")
# The services that each service calls.
SERVICE_PEERS = {
    "control": ("knowledge", "gateway", "runtime"),
    "knowledge": ("gateway",),
    "gateway": (),
    "runtime": ("knowledge", "gateway", "control"),
}


class RotationPhase(StrEnum):
    NONE = "NONE"
    # The new keys verify and decrypt.
    ADDED = "ADDED"
    # The new keys also sign and encrypt.
    IN_USE = "IN_USE"


def generate_secret() -> str:
    # The prefix avoids a leading hyphen, which a server's command line would parse as an option.
    return f"k{secrets.token_urlsafe(32)}"


def _generate_evidence_key_pair() -> list[str]:
    from citewell_contracts.evidence import generate_key_pair

    return list(generate_key_pair())


@dataclass
class Keys:
    """The content of `KEYS_FILE`. The field names are its JSON keys, so they must not change.

    In each list of keys, the first one signs or encrypts, and all of them verify or decrypt.
    """

    api_key: str
    passwords: dict[str, str]
    # The HMAC keys for calls between services, by caller and then by audience.
    calls: dict[str, dict[str, list[str]]]
    encryption: dict[str, list[str]]
    # Pairs of private and public key.
    evidence: list[list[str]]
    # Public keys only, so that the evidence of old answers can still be verified.
    retired_evidence: list[str] = field(default_factory=list)
    rotation: str = RotationPhase.NONE
    # Set by `citewell keys recover`.
    recovered_api_key: str | None = None
    # Matches backups with revocations records. It is derived from the first `api_key`, and a restore keeps it.
    installation_id: str = ""
    # When each backup from which this installation descends was taken, oldest first, in seconds since the epoch.
    restore_points: list[float] = field(default_factory=list)
    # The age public keys to which backups are encrypted.
    backup_recipients: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        derived_id = hashlib.sha256(f"installation {self.api_key}".encode()).hexdigest()[:16]
        self.installation_id = self.installation_id or derived_id

    @property
    def admin_api_key(self) -> str:
        return self.recovered_api_key or self.api_key

    @classmethod
    def generate_random(cls) -> Self:
        return cls(
            api_key=f"cw_{generate_secret()}",
            passwords={name: generate_secret() for name in ("postgres", "valkey", *SERVICES)},
            calls={
                caller: {audience: [generate_secret()] for audience in SERVICE_PEERS[caller]}
                for caller in SERVICES
            },
            encryption={service: [generate_secret()] for service in SERVICES},
            evidence=[_generate_evidence_key_pair()],
        )

    @classmethod
    def load_or_create(cls, path: Path) -> Self:
        """Load the keys from `path`, generating the file first if it does not exist."""
        if not path.exists():
            cls.generate_random().save_file(path)
        return cls.load_file(path)

    @classmethod
    def load_file(cls, path: Path) -> Self:
        try:
            return cls(**json.loads(path.read_text()))
        except (ValueError, TypeError) as error:
            raise CommandError(f"{path} is corrupt. Restore a backup into a new directory.") from error

    def save_file(self, path: Path) -> None:
        paths.write_private_file(path, json.dumps(asdict(self), indent=2))

    def advance_rotation(self) -> None:
        """Perform the next of three rotation steps. The keys before and after a step are compatible."""
        key_rings = [
            *self.encryption.values(),
            *(key_ring for by_audience in self.calls.values() for key_ring in by_audience.values()),
        ]
        if self.rotation == RotationPhase.NONE:
            for key_ring in key_rings:
                key_ring.append(generate_secret())
            self.evidence.append(_generate_evidence_key_pair())
            self.rotation = RotationPhase.ADDED
        elif self.rotation == RotationPhase.ADDED:
            for key_ring in key_rings:
                key_ring.reverse()
            self.evidence.reverse()
            self.rotation = RotationPhase.IN_USE
        else:
            for key_ring in key_rings:
                del key_ring[1:]
            self.retired_evidence.append(self.evidence.pop()[1])
            self.rotation = RotationPhase.NONE

    def build_environment(self, service: str) -> dict[str, str]:
        """Return the environment variables with the keys that `service` needs, and no others."""
        signing_keys = {audience: keys[0] for audience, keys in self.calls[service].items()}
        verify_keys = {caller: keys[service] for caller, keys in self.calls.items() if service in keys}
        variables = {
            "CITEWELL_SIGNING_KEYS": json.dumps(signing_keys),
            "CITEWELL_VERIFY_KEYS": json.dumps(verify_keys),
            "CITEWELL_ENCRYPTION_KEYS": json.dumps(self.encryption[service]),
        }
        if service == "knowledge":
            variables["CITEWELL_EVIDENCE_KEY"] = self.evidence[0][0]
        if service in ("control", "runtime"):
            # Control publishes retired keys too, but Runtime must not accept new evidence signed with them.
            retired_keys = self.retired_evidence if service == "control" else []
            variables["CITEWELL_EVIDENCE_PUBLIC_KEYS"] = json.dumps(
                [key_pair[1] for key_pair in self.evidence] + retired_keys
            )
        if service == "control":
            variables["CITEWELL_BOOTSTRAP_API_KEY"] = self.api_key
        return variables
