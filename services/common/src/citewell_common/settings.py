"""Configuration that every service reads from CITEWELL_* environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from citewell_contracts.operations import ServiceName

Secret = Annotated[str, Field(min_length=32)]


class Settings(BaseSettings):
    """The base class of settings. A feature loads its subclass with `AppContext.get_settings`."""

    model_config = SettingsConfigDict(
        env_prefix="CITEWELL_", env_ignore_empty=True, hide_input_in_errors=True
    )


class DatabaseSettings(Settings):
    database_url: str = Field(repr=False)
    # Set if `database_url` leads to a pooler in transaction mode. Work that needs a session uses it.
    direct_database_url: str | None = Field(default=None, repr=False)
    database_pool_size: int = 10


class ServiceSettings(DatabaseSettings):
    redis_url: str = Field(repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    metrics_port: int | None = None
    data_dir: Path = Path("data")
    peers: dict[ServiceName, str] = Field(default_factory=dict)
    signing_keys: dict[ServiceName, Secret] = Field(default_factory=dict, repr=False)
    # During a key rotation, both the old and the new key are listed.
    verify_keys: dict[ServiceName, Annotated[list[Secret], Field(min_length=1)]] = Field(
        min_length=1, repr=False
    )
    # The first key encrypts, and all are tried for decryption.
    encryption_keys: list[Secret] = Field(min_length=1, repr=False)
    migrate: bool = False
    max_requests_in_flight: int = 256
    tenant_slots: int = Field(default=1, ge=1)
    drain_seconds: int = Field(default=3, ge=0)
    job_lease_seconds: float = 15
    queues: list[str] | None = None
    tracing: bool = False
    log_level: str = "INFO"


class EvidenceKeySettings(Settings):
    """The public keys of Knowledge's signatures: Runtime verifies with them, and Control publishes them."""

    evidence_public_keys: list[str] = Field(min_length=1)
