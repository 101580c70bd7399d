"""The internal HTTP handlers to which Control forwards OpenAI chat requests for agents."""

from citewell_common.http.router import Router
from citewell_contracts.runtime.agents import AGENT_CHAT, AGENT_CHAT_STREAM
from citewell_runtime.openai import service

router = Router()

router.handle_operation(AGENT_CHAT)(service.create_completion)
router.handle_operation(AGENT_CHAT_STREAM)(service.stream_completion)
