"""The order system's database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any


@dataclass
class Order:
    number: str
    customer: str
    city: str
    goods: str
    status: str
    # Indexed for search, but never shown to the customer.
    staff_note: str = ""
    version: int = 1


SAMPLE_ORDERS = [
    Order("SO-1187", "customer-1", "Hamburg", "4 oak desks", "delayed until Friday", "supplier strike"),
    Order("SO-1204", "customer-2", "Shanghai", "12 desk lamps", "shipped on Monday"),
]


class OrderStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._execute_sql(
            "CREATE TABLE IF NOT EXISTS orders (number PRIMARY KEY, customer, city, goods, status, note, version)"
        )

    def _execute_sql(self, statement: str, *parameters: object) -> list[Any]:
        with closing(sqlite3.connect(self._path)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    def __iter__(self) -> Iterator[Order]:
        return (Order(*row) for row in self._execute_sql("SELECT * FROM orders"))

    def get_order(self, number: str) -> Order | None:
        rows = self._execute_sql("SELECT * FROM orders WHERE number = ?", number)
        return Order(*rows[0]) if rows else None

    def save_order(self, order: Order) -> None:
        """Insert or update `order`. An update increments its version."""
        if stored_order := self.get_order(order.number):
            order.version = stored_order.version + 1
        self._execute_sql("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?, ?, ?, ?)", *astuple(order))

    def delete_order(self, number: str) -> None:
        self._execute_sql("DELETE FROM orders WHERE number = ?", number)
