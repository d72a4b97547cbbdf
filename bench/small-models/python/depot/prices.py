"""Prices."""


def total(cents: int, quantity: int) -> int:
    """Returns the price of several units."""
    return cents * quantity


def is_free(cents: int) -> bool:
    """Returns whether there is nothing to pay."""
    return cents == 0
