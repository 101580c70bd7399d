"""Runs the example order system against the local stack: `python -m examples.orders [--once]`."""

import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from citewell import Client
from citewell_contracts.runtime.agents import ASK_AGENT, AskAgent
from examples.orders.server import run_shop
from examples.orders.shop import Shop


def ask_agent(shop: Shop, customer: str, question: str) -> None:
    with shop.create_client(customer) as client:
        answer = client.call(ASK_AGENT, AskAgent(agent_code=shop.registration.agent_code, question=question))
    print(f"{customer}: {question}\n  {answer.answer}")


def main() -> None:
    with (
        Client() as admin,
        tempfile.TemporaryDirectory() as data_directory,
        run_shop(admin, Path(data_directory)) as (shop, shop_url),
    ):
        shop.save_memory("customer-1", "I prefer deliveries in the morning.")
        ask_agent(shop, "customer-1", "Where is my order?")
        ask_agent(shop, "customer-2", "Where is my order?")
        ask_agent(shop, "customer-1", "When do I prefer deliveries?")
        if "--once" not in sys.argv:
            print(f"The shop and its chat widget are at {shop_url}. Press Ctrl-C to stop.", flush=True)
            with suppress(KeyboardInterrupt):
                threading.Event().wait()


main()
