"""The adapter for Azure OpenAI: OpenAI's request bodies, with other URLs and another key header."""

from urllib.parse import quote

from citewell_contracts.gateway.inference import ModelType
from citewell_gateway.providers.base import BatchResult, build_unsupported_error
from citewell_gateway.providers.connection import Connection, Endpoint, RemoteModel
from citewell_gateway.providers.openai import OpenAIAdapter
from citewell_gateway.providers.transport import Transport


class AzureAdapter(OpenAIAdapter):
    def __init__(self) -> None:
        super().__init__(max_tokens_field="max_completion_tokens")

    def build_endpoint(self, connection: Connection, path: str, model_name: str | None = None) -> Endpoint:
        """Use the v1 API, or the per-deployment API if the account sets `api_version`."""
        root_url = f"{connection.base_url.removesuffix('/v1').removesuffix('/openai')}/openai"
        if connection.api_version is None:
            url = f"{root_url}/v1/{path}"
        else:
            deployment_path = f"/deployments/{quote(model_name, safe='')}" if model_name else ""
            url = f"{root_url}{deployment_path}/{path}?api-version={connection.api_version}"
        return Endpoint(connection, url, {"api-key": connection.api_key} if connection.api_key else {})

    async def rerank_texts(
        self, transport: Transport, model: RemoteModel, query: str, texts: list[str]
    ) -> BatchResult:
        raise build_unsupported_error(model, ModelType.RERANK)
