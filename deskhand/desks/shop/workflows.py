"""Buying one product, or the cart: the same steps, on other items."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from deskhand.desks.shop import examples, purchase_tools
from deskhand.desks.shop.backend import Delivery, Store
from deskhand.desks.shop.fields import Quantity, sku_field
from deskhand.tools.schema import Arguments
from deskhand.tools.workflow import Step, Workflow

_Items = Callable[[Arguments, Mapping[str, Any]], Any]


def purchase_workflows(store: Store) -> list[Workflow]:
    class Checkout(BaseModel):
        promo_code: Annotated[
            Annotated[str, Field(pattern=store.promo_code_pattern, max_length=64)] | None,
            Field(description="A promo code, if the customer gave one."),
        ] = None
        delivery: Annotated[Delivery, Field(description="standard (normal), or express (rapide, fast) for a fee.")] = (
            "standard"
        )

    class OneProduct(Checkout):
        sku: Annotated[str, sku_field(store)]
        quantity: Quantity = 1

    def the_product(request: Arguments, results: Mapping[str, Any]) -> list[Arguments]:
        return [{"sku": request["sku"], "quantity": request["quantity"]}]

    return [
        Workflow(
            "workflow_purchase",
            "Buy one product now. It checks the stock, gets the final price from the shop, "
            "asks the customer to confirm, and creates the order.",
            input=OneProduct,
            steps=_steps(store, the_product, from_cart=False),
            examples=examples.PURCHASE,
        ),
        Workflow(
            "workflow_checkout",
            "Check out: order everything in the customer's cart. It checks the stock, gets the final price "
            "from the shop, asks the customer to confirm, and creates one order.",
            input=Checkout,
            steps=[
                Step("read_cart", purchase_tools.cart_items_tool(store)),
                *_steps(store, lambda request, results: results["read_cart"], from_cart=True),
            ],
            examples=examples.CHECKOUT,
        ),
    ]


def _steps(store: Store, items: _Items, *, from_cart: bool) -> list[Step]:
    def the_items(request: Arguments, results: Mapping[str, Any]) -> Arguments:
        return {"items": items(request, results)}

    def the_terms(request: Arguments, results: Mapping[str, Any]) -> Arguments:
        return {**the_items(request, results), "promo_code": request["promo_code"], "delivery": request["delivery"]}

    first = ["read_cart"] if from_cart else []
    return [
        Step("check_availability", purchase_tools.availability_tool(store), the_items, after=first),
        Step("compute_price", purchase_tools.price_tool(store), the_terms, after=first),
        Step(
            "reserve_stock",
            purchase_tools.reserve_tool(store),
            the_items,
            after=[*first, "check_availability", "compute_price"],
            undo=Step("release_stock", purchase_tools.release_tool(store), lambda _, results: results["reserve_stock"]),
        ),
        # It is not given the reservation's id: what the customer confirms must be known before any write.
        Step(
            "create_order",
            purchase_tools.order_tool(store, from_cart=from_cart),
            lambda _, results: {"quote": results["compute_price"]},
            after=["compute_price", "reserve_stock"],
        ),
    ]
