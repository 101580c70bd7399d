"""Tests of the LangChain and LlamaIndex retrievers, with the real libraries."""

import pytest
from pydantic import ValidationError

from citewell import BaseNotFound, Client
from tests.support.api import create_base, upload_and_wait

QUESTION = "How many days of paid leave do staff get?"
CURRENT_FILTER = {"metadata": {"year": {"gte": 2026}}}


@pytest.fixture(scope="module")
def code(admin):
    code = create_base(admin)
    for year, day_count in ((2020, 20), (2026, 25)):
        text = f"# Leave\n\nStaff get {day_count} days of paid leave a year."
        upload_and_wait(admin, code, f"{year}.md", text, metadata=f'{{"year": {year}}}')
    return code


@pytest.fixture
def client(stack):
    with Client(stack.url, stack.api_key) as client:
        yield client


def assert_citation(metadata):
    assert metadata["citation"].startswith("2026.md") and metadata["locator"]["lines"]
    assert metadata["file_revision"] and metadata["file_metadata"]["year"] == 2026


async def test_langchain_retriever_returns_cited_documents_in_chain(client, code):
    from citewell.integrations.langchain import CitewellRetriever

    retriever = CitewellRetriever(bases=[code], client=client, filter=CURRENT_FILTER)
    [document] = await retriever.ainvoke(QUESTION)
    assert_citation(document.metadata)
    assert "25 days" in (retriever | (lambda documents: documents[0].page_content)).invoke(QUESTION)
    assert retriever.invoke("Who won the World Cup?") == []
    assert len(CitewellRetriever(bases=[code], client=client).invoke(QUESTION, k=1)) == 1
    with pytest.raises(BaseNotFound):
        CitewellRetriever(bases=["absent"], client=client).invoke(QUESTION)
    with pytest.raises(ValidationError):
        CitewellRetriever(bases=[code], client=client, filters=CURRENT_FILTER)


async def test_llama_index_retriever_returns_scored_nodes_and_prompts_only_citation(client, code):
    from llama_index.core.schema import MetadataMode

    from citewell.integrations.llama_index import CitewellRetriever

    [node] = await CitewellRetriever(code, client, filter=CURRENT_FILTER).aretrieve(QUESTION)
    assert_citation(node.metadata)
    prompt_text = node.get_content(MetadataMode.LLM)
    assert node.score >= 0.5 and "25 days" in prompt_text and node.metadata["file_id"] not in prompt_text
    assert len(CitewellRetriever([code], client).retrieve(QUESTION)) == 2
