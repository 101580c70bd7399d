"""The ownership of conversation summaries."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from citewell_common.db.tables import CreatedAt
from citewell_knowledge.models.index import Corpus
from citewell_knowledge.models.table import Table

# The `File.deletion_id` of a summary that its owner can restore. Any other deleted summary awaits its purge.
RESTORABLE_DELETION_ID = "restorable"


class SummaryCorpus(Table):
    """Maps a conversation to its owner's principal key and to the corpus that contains its summaries."""

    __tablename__ = "summary_set"

    conversation_id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(index=True)
    corpus_id: Mapped[str] = mapped_column(ForeignKey("corpus.id", ondelete="CASCADE"), unique=True)
    created_at: Mapped[CreatedAt]

    corpus: Mapped[Corpus] = relationship(lazy="joined", innerjoin=True)
