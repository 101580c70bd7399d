"""Tables of segments, corpora and vector collections.

A collection's vectors are stored in the table `vectors_<collection id>`, without foreign keys, with the columns
`passage_id bigint, child smallint, corpus_id text, source_id text, digest bytea, embedding halfvec(n)`.
It contains only the vectors of live segments, so staged or hidden ones never displace search results.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Identity, Index, UniqueConstraint, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_knowledge.models.table import Table


class CorpusKind(StrEnum):
    BASE = "BASE"
    MEMORY = "MEMORY"
    SUMMARY = "SUMMARY"
    BUSINESS = "BUSINESS"


class Collection(Table):
    """One physical vector table, bound to one embedding model. Its id is never reused."""

    __tablename__ = "collection"
    __table_args__ = (UniqueConstraint("tenant_id", "shared_by", "embedding_instance_id"),)

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str]
    embedding_instance_id: Mapped[str]
    # The `CorpusKind` of the small corpora that share it; None if it is dedicated to one corpus.
    shared_by: Mapped[str | None]
    # Both are set, and the table is created, on the model's first response.
    space: Mapped[str | None]
    dimensions: Mapped[int | None]
    # True once its HNSW index is built. Until then it is searched in memory or by an exact scan.
    has_graph: Mapped[bool] = mapped_column(server_default="false")
    created_at: Mapped[CreatedAt]


class Corpus(Table):
    """A unit of search: a knowledge base, a business index, an owner's memories or a conversation's summaries."""

    __tablename__ = "corpus"
    __table_args__ = (
        UniqueConstraint("tenant_id", "kind", "key"),
        # The corpora that are copied to Milvus, which workers poll.
        Index("ix_corpus_copied", "id", postgresql_where=text("kind IN ('BASE', 'BUSINESS')")),
    )

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str]
    kind: Mapped[str]
    key: Mapped[str]
    collection_id: Mapped[str]
    # The collection that a running rebuild fills. It replaces `collection_id` when complete.
    next_collection_id: Mapped[str | None]
    # Incremented under this row's lock whenever live segments or their vectors change.
    change_number: Mapped[int] = mapped_column(BigInteger, default=0)
    # True while some live segments have no vectors yet.
    vectors_stale: Mapped[bool] = mapped_column(default=False)
    # The error of the last backfill, if it failed.
    vector_error: Mapped[str | None]


class CorpusChange(Table):
    """A change log entry, from which the in-memory indexes are updated incrementally."""

    __tablename__ = "corpus_change"

    corpus_id: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    source_ids: Mapped[list[str]]
    # Segments whose only change is that their vectors were backfilled.
    filled_ids: Mapped[list[int]] = mapped_column(JSONB, server_default="[]")
    created_at: Mapped[CreatedAt]


class MilvusCopy(Table):
    """The state of a corpus's copy in Milvus. The row outlives its corpus until the copy is deleted."""

    __tablename__ = "milvus_copy"

    corpus_id: Mapped[str] = mapped_column(primary_key=True)
    tenant_id: Mapped[str]
    # The random partition key of the copy's rows.
    copy_key: Mapped[int] = mapped_column(BigInteger)
    # All changes up to `synced_number` are applied, and none after `started_number`.
    synced_number: Mapped[int] = mapped_column(BigInteger)
    started_number: Mapped[int] = mapped_column(BigInteger)
    # The size of its vectors; None if it has none.
    dimensions: Mapped[int | None]
    # A scan copies every source, at first and after a gap in the change log. These are the change number at
    # which it began, and the last source id that it copied. The cursor is None once the copy is complete.
    scan_number: Mapped[int] = mapped_column(BigInteger)
    scan_cursor: Mapped[str | None]


class Segment(Table):
    """The unit of text that a search returns, if `live` is true. Each of its child segments has one vector."""

    __tablename__ = "passage"
    __table_args__ = (Index(None, "corpus_id", "source_id", "ordinal"),)

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    corpus_id: Mapped[str]
    source_id: Mapped[str]
    revision_id: Mapped[str]
    ordinal: Mapped[int]
    live: Mapped[bool]
    text: Mapped[str]
    # Title, heading path and table header: indexed with the text.
    context: Mapped[str]
    # [start, end) of each child segment in `text`.
    children: Mapped[list[list[int]]] = mapped_column(JSONB)
    locator: Mapped[dict[str, Any]]
    # The space-separated keyword index terms of `context` and `text`.
    terms: Mapped[str]
    # The hash of `text`, `context` and `children`. A segment that is unchanged in a new revision is reused.
    digest: Mapped[bytes] = mapped_column(server_default="")
    # The offset of `text` in its source's text, and the whitespace between it and the previous segment.
    start: Mapped[int] = mapped_column(server_default="0")
    gap: Mapped[str] = mapped_column(server_default="")


class MissingVectors(Table):
    """A live segment whose vectors must be backfilled into a collection."""

    __tablename__ = "missing_vectors"
    __table_args__ = (Index(None, "corpus_id", "collection_id", "passage_id"),)

    passage_id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    collection_id: Mapped[str] = mapped_column(primary_key=True)
    corpus_id: Mapped[str]


class CachedEmbedding(Table):
    """A vector that is not searchable: staged by an index run, or retained for a rollback or restore."""

    __tablename__ = "spare_vector"

    corpus_id: Mapped[str] = mapped_column(primary_key=True)
    source_id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True, index=True)
    collection_id: Mapped[str]
    embedding: Mapped[bytes]
