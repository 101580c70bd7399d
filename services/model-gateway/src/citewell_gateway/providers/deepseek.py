"""The adapter for DeepSeek, which extends OpenAI's API with a required reasoning field."""

from citewell_gateway.providers.base import JsonObject
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.openai import OpenAIAdapter


class DeepSeekAdapter(OpenAIAdapter):
    def _build_request(self, model: RemoteModel, body: JsonObject) -> JsonObject:
        request = super()._build_request(model, body)
        if request.get("tools"):
            # With tools, even the assistant messages of earlier turns need the field. It may be empty.
            request["messages"] = [
                {"reasoning_content": ""} | message if message.get("role") == "assistant" else message
                for message in request["messages"]
            ]
        return request
