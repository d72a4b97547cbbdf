"""Validates a SKU."""

import re

PATTERN = re.compile(r"[A-Z]{3}-[0-9]{4}")


def validate(value: str) -> str | None:
    if PATTERN.fullmatch(value):
        return None
    return "invalid sku"
