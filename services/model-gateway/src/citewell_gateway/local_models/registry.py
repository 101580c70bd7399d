"""The local models of this process: the built-in ones and those added by manifest."""

from functools import cache
from pathlib import Path

from citewell_common.context import AppContext
from citewell_contracts.gateway.inference import (
    ANSWER_RERANK_INSTANCE,
    ANSWER_VERIFIER_INSTANCE,
    DEFAULT_EMBEDDING_INSTANCE,
    ModelInstanceNotFound,
)
from citewell_contracts.gateway.local import Manifest
from citewell_gateway.local_models import repository
from citewell_gateway.local_models.chat import LocalChatModel
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.settings import LocalModelSettings

_MANIFEST_DIRECTORY = Path(__file__).with_name("manifests")
_BUILT_IN_MANIFEST_FILES = (
    "local-chat.json",
    "local-embedding.json",
    "local-embedding-large.json",
    "local-minilm.json",
    "local-reranker.json",
    "local-verifier.json",
)


@cache
def load_built_in_manifests() -> dict[str, Manifest]:
    """Return the packaged manifests, keyed by model id."""
    paths = (_MANIFEST_DIRECTORY / name for name in _BUILT_IN_MANIFEST_FILES)
    manifests = (Manifest.model_validate_json(path.read_bytes()) for path in paths)
    return {manifest.id: manifest for manifest in manifests}


class LocalModelRegistry:
    def __init__(self, app: AppContext) -> None:
        self._db = app.db
        self._settings = app.get_settings(LocalModelSettings)
        self._models = {
            model_id: self._create_model(manifest) for model_id, manifest in load_built_in_manifests().items()
        }
        self._start_at_boot_by_id: dict[str, bool] = {}

    def _create_model(self, manifest: Manifest) -> LocalModel:
        model_class = LocalChatModel if manifest.type == "CHAT" else LocalModel
        return model_class(manifest, self._settings)

    async def reload_models(self) -> list[LocalModel]:
        """Read the stored configurations, which another replica may have changed, and return all models.

        A model whose manifest was deleted or replaced is stopped.
        """
        async with self._db.begin_snapshot() as session:
            configs = await repository.list_configs(session)
        self._start_at_boot_by_id = {
            config.id: config.start_at_boot for config in configs if config.start_at_boot is not None
        }
        manifests = load_built_in_manifests() | {
            config.id: Manifest.model_validate(config.manifest) for config in configs if config.manifest
        }
        outdated_models = [
            model for model in self._models.values() if model.manifest != manifests.get(model.id)
        ]
        current_models = {model.id: model for model in self._models.values() if model not in outdated_models}
        self._models = {
            model_id: current_models.get(model_id) or self._create_model(manifest)
            for model_id, manifest in sorted(manifests.items())
        }
        for model in outdated_models:
            await model.stop_model()
        return list(self._models.values())

    async def get_model(self, model_id: str, *, reload: bool = False) -> LocalModel:
        """Return the model. The database is read only if `reload` is true or `model_id` is unknown."""
        if reload or model_id not in self._models:
            await self.reload_models()
        if model_id not in self._models:
            raise ModelInstanceNotFound(f"There is no local model {model_id!r}. See /api/models/local.")
        return self._models[model_id]

    def should_start_at_boot(self, model_id: str) -> bool:
        if model_id in (DEFAULT_EMBEDDING_INSTANCE, ANSWER_RERANK_INSTANCE, ANSWER_VERIFIER_INSTANCE):
            return self._settings.default_model and self._start_at_boot_by_id.get(model_id, True)
        return self._start_at_boot_by_id.get(model_id, False)

    async def aclose(self) -> None:
        for model in self._models.values():
            await model.stop_model()
