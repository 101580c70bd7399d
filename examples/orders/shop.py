"""The order system's integration: it syncs references, resolves them, and issues tokens to customers."""

from html import escape

from fastapi import FastAPI, HTTPException
from fastapi.responses import HTMLResponse

from citewell import Client
from citewell.bizindex import BizIndex, Owner, Reference, SyncReport, user_audience
from citewell.resolver import Record, Resolver, ResolverUser, Verdict, WantedRecord, embed_token
from citewell_contracts.control.memories import EMBED_CREATE_MEMORY, NewMemory
from examples.orders.registration import RESOLVER_KEY, Registration
from examples.orders.store import Order, OrderStore

PAGE_TEMPLATE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Orders</title>
<link rel="icon" href="data:,"><h1>Orders of {customer}</h1><ul>{orders}</ul><p>View as: {customers}</p>
<script src="{citewell}/widget.js" data-agent="{agent}" data-token="{token}"></script></html>"""


class Shop:
    def __init__(self, orders: OrderStore, registration: Registration) -> None:
        self.orders = orders
        self.registration = registration

    def build_reference(self, order: Order) -> Reference:
        domain = self.registration.app.id
        return Reference(
            resource_type="order",
            resource_id=order.number,
            version=order.version,
            resolver_key=RESOLVER_KEY,
            index_text=f"Order {order.number} to {order.city}: {order.goods}, {order.status}. {order.staff_note}",
            metadata={"city": order.city},
            audience=[user_audience(domain, order.customer)],
            owner=Owner(domain=domain, subject=order.customer),
        )

    def create_index_client(self) -> BizIndex:
        sync_key = self.registration.sync_key
        return BizIndex(self.registration.citewell_url, sync_key.id, sync_key.secret)

    def sync_orders(self) -> SyncReport:
        with self.create_index_client() as index:
            return index.full_sync(map(self.build_reference, self.orders))

    def resolve_order(self, user: ResolverUser, reference: WantedRecord) -> Record | Verdict:
        """Return the order's current state if `user` is its customer."""
        order = self.orders.get_order(reference.resource_id)
        if order is None:
            return Verdict.GONE
        if (user.domain, user.subject) != (self.registration.app.id, order.customer):
            return Verdict.DENIED
        text = f"Order {order.number} ({order.goods}, to {order.city}) is {order.status}."
        return Record(version=order.version, title=f"Order {order.number}", text=text)

    def create_customer_token(self, customer: str) -> str:
        return embed_token(self.registration.app.id, self.registration.app.secret, customer, seconds=3600)

    def create_client(self, customer: str) -> Client:
        return Client(self.registration.citewell_url, self.create_customer_token(customer))

    def save_memory(self, customer: str, content: str) -> None:
        with self.create_client(customer) as client:
            client.call(EMBED_CREATE_MEMORY, NewMemory(content=content))

    def render_page(self, customer: str = "customer-1") -> HTMLResponse:
        """Render the orders of `customer`. A real shop must take `customer` from its session, not the URL."""
        customers = sorted({order.customer for order in self.orders})
        if customer not in customers:
            raise HTTPException(404)
        customer_orders = (order for order in self.orders if order.customer == customer)
        return HTMLResponse(
            PAGE_TEMPLATE.format(
                customer=escape(customer),
                orders="".join(
                    f"<li>{escape(f'{order.number}: {order.goods}')}</li>" for order in customer_orders
                ),
                customers=" ".join(
                    f'<a href="/?customer={name}">{name}</a>' for name in map(escape, customers)
                ),
                citewell=escape(self.registration.citewell_url),
                agent=self.registration.agent_code,
                token=self.create_customer_token(customer),
            )
        )

    def create_app(self) -> FastAPI:
        app = FastAPI()
        resolver = Resolver(self.resolve_order, self.registration.resolver.secret, self.registration.tenant)
        app.router.add_route("/resolve", resolver, methods=["POST"])
        app.get("/")(self.render_page)
        return app
