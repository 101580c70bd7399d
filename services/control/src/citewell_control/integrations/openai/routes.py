"""Routes for chat completions, embeddings, reranking and the model list."""

from citewell_common.http.router import Router
from citewell_contracts.control import openai_api as api
from citewell_control.integrations.openai import chat, errors, service

router = Router()

router.handle_operation(api.OPENAI_CHAT)(chat.create_chat_completion)
router.handle_operation(api.OPENAI_EMBEDDINGS)(service.create_embeddings)
router.handle_operation(api.COHERE_RERANK)(service.rerank_documents)
router.handle_operation(api.COHERE_RERANK_V2)(service.rerank_documents)
router.handle_operation(api.OPENAI_MODELS)(service.list_models)
router.handle_operation(api.OPENAI_MODEL)(service.get_model)
router.register_problem_renderer("/v1/")(errors.render_problem)
router.register_problem_renderer("/v2/")(errors.render_problem)
