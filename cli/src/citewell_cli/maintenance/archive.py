"""The formats of a backup and of a revocations file."""

import hashlib
import io
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import pyrage
from pydantic import BaseModel, Field, ValidationError

from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_cli.launcher.keys import Keys
from citewell_common.maintenance.encryption import decrypt_stream, encrypt_stream
from citewell_contracts.wire import Wire

MANIFEST_FILE = "manifest.json"
OBJECTS_DIRECTORY = "objects"
_AGE_HEADER = b"age-encryption.org/"


class ExportHeader(Wire):
    """Identifies the installation that a file was exported from, and the time of the export."""

    installation: str
    # See `Keys.restore_points`.
    restore_points: list[float] = Field(default_factory=list)
    taken_at: datetime


class BackupSource(Wire):
    """Where a restore looks for the changes that were made after the backup."""

    directory: Path
    is_home: bool
    revocations_path: Path


class Manifest(ExportHeader):
    """A backup's last file, and the only one that is never encrypted. Without it, a backup is incomplete."""

    format: Literal["citewell-backup-1"] = "citewell-backup-1"
    # The SHA-256 digest of every other file, by relative path.
    files: dict[str, str]
    recipients: list[str] = Field(default_factory=list)
    source: BackupSource | None = None


class Revocations(ExportHeader):
    """The state that a restore uses to repeat later revocations, deletions and erasures."""

    format: Literal["citewell-revocations-1"] = "citewell-revocations-1"
    # Rows by service and then by restore rule.
    services: dict[str, dict[str, list[dict[str, Any]]]]


class BackupKeys(BaseModel):
    """The keys that a backup contains. None of them authenticates or signs."""

    encryption: dict[str, list[str]]
    retired_evidence: list[str] = Field(default_factory=list)
    # Older releases stored the whole keys file, with these pairs of private and public key.
    evidence: list[list[str]] = Field(default_factory=list, exclude=True)

    @classmethod
    def from_keys(cls, keys: Keys) -> Self:
        public_keys = [public_key for _, public_key in keys.evidence]
        return cls(encryption=keys.encryption, retired_evidence=keys.retired_evidence + public_keys)

    @property
    def public_evidence_keys(self) -> list[str]:
        return self.retired_evidence + [public_key for _, public_key in self.evidence]


ModelT = TypeVar("ModelT", bound=BaseModel)


def save_export(model: BaseModel, path: Path, recipients: Sequence[str] = ()) -> None:
    content = io.BytesIO()
    encrypt_stream(io.BytesIO(model.model_dump_json().encode()), content, recipients)
    paths.write_private_file(path, content.getvalue())


def load_export(model: type[ModelT], path: Path, description: str, identities: Sequence[str] = ()) -> ModelT:
    """Parse `path` as `model`, decrypting it if necessary. `description` names the expected input in errors."""
    try:
        stored_content, content = path.read_bytes(), io.BytesIO()
        is_encrypted = stored_content.startswith(_AGE_HEADER)
        if is_encrypted and not identities:
            raise CommandError(f"{path} is encrypted. Pass the age identity file with --identity.")
        decrypt_stream(io.BytesIO(stored_content), content, identities if is_encrypted else ())
        return model.model_validate_json(content.getvalue())
    except (pyrage.DecryptError, pyrage.IdentityError) as error:
        raise CommandError(f"The keys in --identity cannot decrypt {path}.") from error
    except (OSError, ValidationError) as error:
        raise CommandError(f"{path} is missing or damaged, so this is not {description}.") from error


def hash_file(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
