import json

import openai
import pytest

from tests.support.agents import create_agent
from tests.support.identities import create_embed_user
from tests.support.provider import Reply

MESSAGES = [{"role": "user", "content": "How many days of annual leave do employees get each year?"}]


def create_openai_client(stack, token):
    return openai.OpenAI(base_url=f"{stack.url}/v1", api_key=token, max_retries=0)


def test_openai_client_receives_cited_answer_with_and_without_streaming(stack, admin, handbook):
    customer = create_embed_user(admin)
    model_name = "agent:" + create_agent(admin, [handbook], callers=[{"domain": customer.domain}])
    client = create_openai_client(stack, customer.token)
    assert [model.id for model in client.models.list()] == [model_name]
    completion = client.chat.completions.create(model=model_name, messages=MESSAGES)
    content = completion.choices[0].message.content
    assert "25 days" in content and "\n\n[1] leave.md, Annual leave" in content
    assert completion.citewell["citations"][0]["fileName"] == "leave.md"
    chunks = list(client.chat.completions.create(model=model_name, messages=MESSAGES, stream=True))
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == content
    assert chunks[-1].choices[0].finish_reason == "stop"

    parts = [{"type": "text", "text": "When does it expire?"}]
    follow_up = [*MESSAGES, {"role": "assistant", "content": content}, {"role": "user", "content": parts}]
    assert (
        "31 March"
        in client.chat.completions.create(model=model_name, messages=follow_up).choices[0].message.content
    )
    with pytest.raises(openai.NotFoundError):
        create_openai_client(stack, create_embed_user(admin).token).chat.completions.create(
            model=model_name, messages=MESSAGES
        )


def test_openai_client_raises_when_model_stream_is_dropped(stack, admin, handbook, provider, chat_model_id):
    provider.replies.append(Reply(["25 days [1]", " and"], interruption="drop"))
    model_name = "agent:" + create_agent(admin, [handbook], chat_model_id)
    with pytest.raises(openai.APIError):
        list(
            create_openai_client(stack, stack.api_key).chat.completions.create(
                model=model_name, messages=MESSAGES, stream=True
            )
        )


def test_agent_reports_usage_of_all_its_model_calls(stack, admin, handbook, provider, chat_model_id):
    client = create_openai_client(stack, stack.api_key)
    request = {"model": "agent:" + create_agent(admin, [handbook], chat_model_id), "messages": MESSAGES}
    provider.answer = lambda body: "25 days [1]." if body.get("stream") else MESSAGES[0]["content"]
    assert client.chat.completions.create(**request).usage.total_tokens == 18
    request["messages"] = [*MESSAGES, {"role": "assistant", "content": "25 days."}, *MESSAGES]
    *_, chunk = client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
    assert (chunk.choices, chunk.usage.prompt_tokens, chunk.usage.completion_tokens) == ([], 22, 14)


@pytest.mark.parametrize(
    ("key", "example", "expected_value"),
    [("title", '"a title"', "How long is leave?"), ("tags", '["a"]', []), ("follow_ups", '["a?"]', [])],
)
def test_open_webui_background_prompt_is_answered_without_search(
    stack, admin, handbook, key, example, expected_value
):
    code = create_agent(admin, [handbook])
    prompt = (
        f'### Task:\nDescribe the chat.\n### Output:\nJSON format: {{ "{key}": {example} }}\n### Chat History:\n'
        f"<chat_history>\nUSER: How long is leave?\nASSISTANT: {'25 days. ' * 1000}\n</chat_history>"
    )
    completion = create_openai_client(stack, stack.api_key).chat.completions.create(
        model=f"agent:{code}", messages=[{"role": "user", "content": prompt}]
    )
    assert json.loads(completion.choices[0].message.content) == {key: expected_value}
    assert not stack.run_sql("runtime", "SELECT 1 FROM turn WHERE question LIKE '### Task%'")
