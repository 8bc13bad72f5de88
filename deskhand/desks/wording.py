"""Text and amounts in French for a French thread, and in English for any other."""

from datetime import date
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_currency

from deskhand.tools.context import ToolContext


def in_language(ctx: ToolContext, english: str, french: str) -> str:
    return french if ctx.language == "fr" else english


def money(ctx: ToolContext, amount: Decimal, currency: str) -> str:
    return format_currency(amount, currency, locale=in_language(ctx, "en", "fr"))


def long_date(ctx: ToolContext, day: date) -> str:
    return format_date(day, "long", locale=in_language(ctx, "en", "fr"))
