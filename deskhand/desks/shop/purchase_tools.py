"""The steps of a purchase. The model cannot call them, so it never gives a price."""

from typing import Any

from deskhand.desks.backends import customer_of
from deskhand.desks.shop.backend import Buyer, Delivery, Item, Purchase, Quote, Reservation, Store, StoreRefusedError
from deskhand.desks.shop.catalogue_tools import existing_product
from deskhand.desks.shop.fields import sent_once
from deskhand.desks.shop.wording import describe_order, say, worded_refusals
from deskhand.state.errors import ToolError
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool, tool
from deskhand.tools.schema import Arguments


def _buyer(ctx: ToolContext) -> Buyer:
    buyer = Buyer(**customer_of(ctx).model_dump(), thread_id=ctx.thread_id)
    if buyer.guest and not buyer.email:  # nobody could find such an order again
        raise ToolError(say(ctx, "sign_in"), "unauthorized")
    return buyer


def cart_items_tool(store: Store) -> Tool:
    @tool(read_only=True)
    def list_cart_items(ctx: ToolContext) -> list[Item]:
        """List the items to check out."""
        if not (items := store.cart(ctx.user_id)):
            raise ToolError(say(ctx, "empty_cart"))
        return items

    return list_cart_items


def availability_tool(store: Store) -> Tool:
    @tool(read_only=True)
    def check_availability(items: list[Item], ctx: ToolContext) -> dict[str, Any]:
        """Check that there is enough of each item."""
        products = [existing_product(store, item.sku, ctx) for item in items]
        for item, product in zip(items, products, strict=True):
            if product.stock < item.quantity:
                raise ToolError(say(ctx, "too_few" if product.stock else "sold_out", sku=item.sku, left=product.stock))
        return {product.sku: product.availability for product in products}

    return check_availability


def price_tool(store: Store) -> Tool:
    @tool(read_only=True)
    def compute_price(items: list[Item], promo_code: str | None, delivery: Delivery, ctx: ToolContext) -> Quote:
        """Get the final price from the shop."""
        with worded_refusals(store, ctx):
            return store.quote(items, promo_code, delivery)

    return compute_price


def reserve_tool(store: Store) -> Tool:
    @tool(describe=lambda arguments, ctx: say(ctx, "reserve"), **sent_once(store, "reserve"))
    def reserve_stock(items: list[Item], ctx: ToolContext) -> Reservation:
        """Take the items out of stock for this buyer."""
        with worded_refusals(store, ctx):
            return store.reserve(_buyer(ctx), items, key=ctx.idempotency_key)

    return reserve_stock


def release_tool(store: Store) -> Tool:
    @tool(describe=lambda arguments, ctx: say(ctx, "release"), **sent_once(store, "release"))
    def release_stock(reservation_id: str, ctx: ToolContext) -> Reservation:
        """Put reserved items back in stock."""
        with worded_refusals(store, ctx):
            return store.release(reservation_id, key=ctx.idempotency_key)

    return release_stock


def order_tool(store: Store, *, from_cart: bool) -> Tool:
    def prepare(arguments: Arguments, ctx: ToolContext) -> Arguments:
        """A quote counts only while the shop gives the very same."""
        _buyer(ctx)
        quote = Quote.model_validate(arguments["quote"])
        with worded_refusals(store, ctx):
            if store.quote(quote.lines, quote.promo_code, quote.delivery) != quote:
                raise StoreRefusedError("price_changed")
        return arguments

    def describe(arguments: Arguments, ctx: ToolContext) -> str:
        quote = Quote.model_validate(arguments["quote"])
        products = [existing_product(store, line.sku, ctx) for line in quote.lines]
        return describe_order(ctx, quote, products, store.currency)

    @tool(approval="customer", prepare=prepare, describe=describe, **sent_once(store, "place_order"))
    def create_order(quote: Quote, ctx: ToolContext) -> Purchase:
        """Order the reserved items, at the price that the customer confirmed."""
        with worded_refusals(store, ctx):
            return store.place_order(_buyer(ctx), quote, from_cart=from_cart, key=ctx.idempotency_key)

    return create_order
