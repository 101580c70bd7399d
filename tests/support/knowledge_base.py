"""A client for one knowledge base that uses the public API and can inspect the stored state."""

import random

from citewell_gateway.inference.fingerprints import FINGERPRINT_TEXT
from citewell_knowledge.retrieval import calibration_samples
from tests.support import api
from tests.support.api import KB_PATH, get_success_json
from tests.support.waiting import wait_until

SEARCH_MODES = ("keyword", "vector", "hybrid")


def generate_paragraphs(seed, paragraph_count):
    """Generate paragraphs of random words, each long enough to become one child segment."""
    rng = random.Random(seed)

    def generate_sentence():
        words = ("".join(rng.choices("bcdfghklmnprstvaeiou", k=7)) for _ in range(11))
        return f"{' '.join(words).capitalize()}."

    return "\n\n".join(f"{generate_sentence()} {generate_sentence()}" for _ in range(paragraph_count))


def get_embedded_texts(provider):
    """Return the texts that `provider` was asked to embed, except the calibration and fingerprint texts."""
    input_texts = (text for body in provider.get_request_bodies("embeddings") for text in body["input"])
    calibration_texts = {
        text
        for pair in (*calibration_samples.ENGLISH_PAIRS, *calibration_samples.CHINESE_PAIRS)
        for text in pair
    }
    calibration_texts |= {
        *calibration_samples.PERSONAL_ENGLISH,
        *calibration_samples.PERSONAL_CHINESE,
        FINGERPRINT_TEXT,
    }
    return [text for text in input_texts if text not in calibration_texts]


class KnowledgeBaseClient:
    """Creates a knowledge base. Each `path` parameter is relative to its URL."""

    def __init__(self, stack, client, instance_id=None, **settings):
        self.stack, self.client = stack, client
        model_settings = {"embeddingInstanceId": instance_id} if instance_id else {}
        self.code = api.create_base(client, **model_settings, **settings)
        self.url = f"{KB_PATH}/{self.code}"
        self.id = self.get_json("")["id"]

    def get_json(self, path, **parameters):
        return get_success_json(
            self.client.request("GET", f"{self.url}/{path}".rstrip("/"), params=parameters)
        )

    def send_request(self, method, path, **body):
        return self.client.request(method, f"{self.url}/{path}", json=body or None)

    def request_json(self, method, path, **body):
        """Send a request, assert that it succeeds, and return the JSON response."""
        return get_success_json(self.send_request(method, path, **body))

    def upload_file(self, name, content, **fields):
        return api.upload_file(self.client, self.code, name, content, **fields)

    def import_file(self, name, content, **options):
        """Upload a file and wait until its import ends."""
        return api.upload_and_wait(self.client, self.code, name, content, **options)

    def upload_batch(self, texts_by_name):
        parts = [("file", (name, text.encode())) for name, text in texts_by_name.items()]
        return get_success_json(self.client.post(f"{self.url}/file-batches", files=parts))["items"]

    def wait_for_file(self, file, expected_status="READY"):
        return api.wait_for_file(self.client, self.code, file["id"], expect=expected_status)

    def wait_until_indexed(self):
        wait_until(
            lambda: not self.get_json("file-counts")["pending"] and self.get_json("index")["state"] == "READY"
        )

    def run_search(self, query, mode="keyword", **options):
        return api.search_base(self.client, self.code, query, mode=mode, minRelevance=0, **options)

    def search_texts(self, query, mode="keyword", **options):
        return [hit["text"] for hit in self.run_search(query, mode, **options)["hits"]]

    def execute_sql(self, statement, *parameters):
        return self.stack.run_sql("knowledge", statement, parameters or None)

    def get_collection_id(self):
        return self.execute_sql("SELECT collection_id FROM corpus WHERE id = %s", self.id)[0]["collection_id"]

    def assert_consistent(self):
        """Assert that exactly the children of live segments have vectors, and that no row is orphaned."""
        expected_vectors = self.execute_sql(
            "SELECT id AS passage_id, generate_series(0, jsonb_array_length(children) - 1) AS child"
            " FROM passage WHERE corpus_id = %s AND live ORDER BY 1, 2",
            self.id,
        )
        table = f"vectors_{self.get_collection_id()}"
        table_exists = self.execute_sql("SELECT to_regclass(%s) AS name", table)[0]["name"]
        vectors = (
            self.execute_sql(f"SELECT passage_id, child FROM {table} ORDER BY 1, 2") if table_exists else []
        )
        assert vectors == expected_vectors
        assert not self.execute_sql(
            "SELECT p.id FROM passage p LEFT JOIN file f ON f.id = p.source_id WHERE p.corpus_id = %s AND"
            " (f.live_revision_id IS DISTINCT FROM p.revision_id"
            "  OR p.live AND (f.deleted_at IS NOT NULL OR NOT f.enabled))",
            self.id,
        )
        assert not self.execute_sql(
            "SELECT 1 FROM spare_vector WHERE corpus_id = %s"
            " AND (source_id NOT IN (SELECT id FROM file) OR collection_id <> %s)",
            self.id,
            self.get_collection_id(),
        )
        assert not self.execute_sql(
            "SELECT 1 FROM blob WHERE owner_id NOT IN (SELECT id FROM file UNION SELECT id FROM upload)"
        )

    def find_unmatched_objects(self):
        """Return the ids of stored objects that have no blob row, and of blobs whose object is missing."""
        data_directory = self.stack.build_environment("knowledge")["CITEWELL_DATA_DIR"]
        object_ids = {path.name for path in self.stack.home.joinpath(data_directory, "objects").glob("*/*")}
        return object_ids ^ {
            row["id"] for row in self.execute_sql("SELECT id FROM blob WHERE content IS NULL")
        }
