"""The environment variables that configure local models."""

from pathlib import Path

from platformdirs import user_cache_path
from psutil import Process, cpu_count
from pydantic import Field

from citewell_common.settings import Settings


def _count_usable_cores() -> int:
    process = Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else cpu_count() or 1


class LocalModelSettings(Settings):
    model_dir: Path = Field(default_factory=lambda: user_cache_path("citewell") / "models")
    # A comma-separated list of download sources, in order of preference.
    model_sources: str = "huggingface,modelscope"
    # If false, the default embedding model, reranker and verifier are not downloaded or started automatically.
    default_model: bool = True
    model_threads: int = Field(default_factory=_count_usable_cores, ge=1)
    import_niceness: int = Field(default=10, ge=0, le=19)

    @property
    def download_sources(self) -> list[str]:
        return [source.strip() for source in self.model_sources.split(",") if source.strip()]
