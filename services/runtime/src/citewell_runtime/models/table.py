"""The declarative base class of the Runtime service's tables."""

from sqlalchemy.orm import DeclarativeBase

from citewell_common.db.tables import create_registry


class Table(DeclarativeBase):
    registry = create_registry()
