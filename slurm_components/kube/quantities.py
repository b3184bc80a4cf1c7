"""Amounts such as `500m` and `32Gi`."""

from decimal import Decimal
from functools import cache


@cache
def amount(quantity: object) -> Decimal:
    """Zero for what is not a quantity."""
    from lightkube.utils.quantity import parse_quantity  # slow to import, and `check` has no use for it

    try:
        return parse_quantity(str(quantity)) or Decimal(0)
    except ValueError:
        return Decimal(0)
