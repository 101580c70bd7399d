"""The registry of providers, each with its adapter, default base URL, model types and batch sizes."""

from dataclasses import dataclass

from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.problems import InvalidRequest
from citewell_gateway.providers.anthropic import AnthropicAdapter
from citewell_gateway.providers.azure import AzureAdapter
from citewell_gateway.providers.base import ProviderAdapter
from citewell_gateway.providers.deepseek import DeepSeekAdapter
from citewell_gateway.providers.ollama import OllamaAdapter
from citewell_gateway.providers.openai import OpenAIAdapter
from citewell_gateway.providers.tei import TeiAdapter

_CHAT, _EMBEDDING, _RERANK = ModelType.CHAT, ModelType.EMBEDDING, ModelType.RERANK
_ALL_TYPES = tuple(ModelType)
# These vendors reject an oversized prompt with an error, so a wrong assumption cannot lose passages silently.
_HOSTED_CONTEXT_TOKENS = 32_000


@dataclass(frozen=True, slots=True)
class Preset:
    name: str
    adapter: ProviderAdapter
    # None if each account must set its own.
    base_url: str | None = None
    model_types: tuple[ModelType, ...] = (_CHAT, _EMBEDDING)
    embedding_batch_size: int = 32
    rerank_batch_size: int = 100
    # The context window of a chat model that is neither in the catalog nor reported by its server.
    context_tokens: int = 4096


# The keys are stored in `provider_account.provider`, so they must not change.
PRESETS = {
    "openai-compatible": Preset("Any OpenAI-compatible server", OpenAIAdapter(), model_types=_ALL_TYPES),
    "openai": Preset(
        "OpenAI",
        OpenAIAdapter(max_tokens_field="max_completion_tokens"),
        "https://api.openai.com/v1",
        embedding_batch_size=512,
        context_tokens=_HOSTED_CONTEXT_TOKENS,
    ),
    "azure": Preset(
        "Azure OpenAI", AzureAdapter(), embedding_batch_size=512, context_tokens=_HOSTED_CONTEXT_TOKENS
    ),
    "anthropic": Preset(
        "Anthropic",
        AnthropicAdapter(),
        "https://api.anthropic.com/v1",
        (_CHAT,),
        context_tokens=_HOSTED_CONTEXT_TOKENS,
    ),
    "deepseek": Preset(
        "DeepSeek",
        DeepSeekAdapter(),
        "https://api.deepseek.com/v1",
        (_CHAT,),
        context_tokens=_HOSTED_CONTEXT_TOKENS,
    ),
    "dashscope": Preset(
        "DashScope",
        OpenAIAdapter(),
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        embedding_batch_size=10,
        context_tokens=_HOSTED_CONTEXT_TOKENS,
    ),
    "siliconflow": Preset("SiliconFlow", OpenAIAdapter(), "https://api.siliconflow.cn/v1", _ALL_TYPES),
    "zhipu": Preset(
        "Zhipu",
        OpenAIAdapter(),
        "https://open.bigmodel.cn/api/paas/v4",
        embedding_batch_size=64,
        context_tokens=_HOSTED_CONTEXT_TOKENS,
    ),
    "openrouter": Preset("OpenRouter", OpenAIAdapter(), "https://openrouter.ai/api/v1"),
    "ollama": Preset("Ollama", OllamaAdapter(), "http://127.0.0.1:11434/v1"),
    "vllm": Preset("vLLM", OpenAIAdapter(), model_types=_ALL_TYPES),
    "cohere": Preset(
        "Cohere", OpenAIAdapter(), "https://api.cohere.com/v2", (_RERANK,), rerank_batch_size=1000
    ),
    "jina": Preset("Jina", OpenAIAdapter(), "https://api.jina.ai/v1", (_EMBEDDING, _RERANK)),
    "tei": Preset("Text Embeddings Inference", TeiAdapter(), model_types=(_RERANK,), rerank_batch_size=32),
}


def get_preset(provider: str) -> Preset:
    if provider not in PRESETS:
        raise InvalidRequest(f"provider: choose one of {', '.join(PRESETS)}.")
    return PRESETS[provider]
