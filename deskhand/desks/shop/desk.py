"""Put the shop desk together."""

from pathlib import Path
from typing import Any

from deskhand.assistant import Assistant
from deskhand.desks.assemble import assemble_desk
from deskhand.desks.shop.backend import Store
from deskhand.desks.shop.cart_tools import cart_tools
from deskhand.desks.shop.catalogue_tools import catalogue_tools
from deskhand.desks.shop.sample_store import SampleStore
from deskhand.desks.shop.workflows import purchase_workflows
from deskhand.tools.declare import Tool
from deskhand.tools.workflow import Workflow

HELP_PAGES = Path(__file__).parent / "help"

_INSTRUCTIONS = (
    "You are the sales assistant of an online shop. Be brief and courteous. "
    "Search the catalogue for a product's reference; never make up a reference, a price, a stock or a promo code. "
    "The purchase and checkout workflows compute the price and ask the customer to confirm, so do not ask first. "
    "A question about buying is not a request to buy. Customer support handles orders already placed."
)


def shop_desk(*, store: Store | None = None, **assistant_options: Any) -> Assistant:
    """The shop desk, on the sample shop unless a `store` is given.

    Other options go to `Assistant`; `tools` are offered beside the desk's own.
    """
    store = SampleStore() if store is None else store
    tools: list[Tool | Workflow] = [*catalogue_tools(store), *cart_tools(store), *purchase_workflows(store)]
    pages = HELP_PAGES if isinstance(store, SampleStore) else None
    return assemble_desk("shop", _INSTRUCTIONS, tools, pages, assistant_options)
