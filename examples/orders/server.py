"""Registers the order system with Citewell, and serves it on a free loopback port."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from citewell import Client
from citewell_contracts.knowledge.business import GET_INDEX
from citewell_contracts.wire import ById
from examples.orders.registration import register_shop
from examples.orders.shop import Shop
from examples.orders.store import SAMPLE_ORDERS, OrderStore


def _wait_for_vectors(admin: Client, index_id: str) -> None:
    """Wait until the synced references have vectors. Until then, a query without keyword matches fails."""
    deadline = time.monotonic() + 120
    while admin.call(GET_INDEX, ById(id=index_id)).vectors_pending:
        if time.monotonic() > deadline:
            raise SystemExit(f"Index {index_id} still has pending vectors. Check `citewell models local`.")
        time.sleep(0.1)


@contextmanager
def run_shop(
    admin: Client, data_directory: Path, chat_instance_id: str | None = None
) -> Iterator[tuple[Shop, str]]:
    """Serve a shop with the sample orders for the duration of the block. Yield the shop and its URL."""
    orders = OrderStore(data_directory / "orders.db")
    for order in SAMPLE_ORDERS:
        orders.save_order(order)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        shop = Shop(orders, register_shop(admin, url, chat_instance_id))
        server = uvicorn.Server(uvicorn.Config(shop.create_app(), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            shop.sync_orders()
            _wait_for_vectors(admin, shop.registration.index_id)
            yield shop, url
        finally:
            server.should_exit = True
            thread.join()
