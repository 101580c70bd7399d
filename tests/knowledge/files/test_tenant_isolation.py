"""One tenant's hung provider does not delay another tenant's imports."""

from tests.support.identities import create_tenant
from tests.support.knowledge_base import KnowledgeBaseClient
from tests.support.provider import ScriptedProvider
from tests.support.waiting import wait_until

EMBED_QUEUE_CONCURRENCY = 6


def test_import_finishes_while_other_tenant_occupies_embed_queue(knowledge_base):
    other_owner = create_tenant(knowledge_base.client)
    with ScriptedProvider() as hung_provider:
        instance_id = hung_provider.register_instance(other_owner, "EMBEDDING")
        other_knowledge_bases = [
            KnowledgeBaseClient(knowledge_base.stack, other_owner, instance_id) for _ in range(8)
        ]
        with hung_provider.hold_requests():
            other_files = [other.upload_file("note.txt", other.code) for other in other_knowledge_bases]
            wait_until(lambda: hung_provider.held_count >= EMBED_QUEUE_CONCURRENCY, timeout=30)
            file = knowledge_base.upload_file("otter.txt", "Otters hold hands.")
            wait_until(
                lambda: knowledge_base.get_json(f"files/{file['id']}")["status"] == "READY", timeout=30
            )
            assert hung_provider.held_count == EMBED_QUEUE_CONCURRENCY
        for other_knowledge_base, other_file in zip(other_knowledge_bases, other_files, strict=True):
            other_knowledge_base.wait_for_file(other_file)
