"""Kubernetes' quantities, such as `500m` and `32Gi`.

Kubernetes' clients can parse them too, but importing one takes longer than all of `check`.
"""

from __future__ import annotations

import re
from decimal import Decimal
from functools import cache

_DECIMAL_POWERS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY_POWERS = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_FACTORS = {
    **{suffix: Decimal(10) ** power for suffix, power in _DECIMAL_POWERS.items()},
    **{suffix: Decimal(2) ** power for suffix, power in _BINARY_POWERS.items()},
}
_QUANTITY = re.compile(rf"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{{1,3}})?)({'|'.join(_FACTORS)})", re.ASCII)


@cache
def amount(quantity: object) -> Decimal:
    """In bytes, CPUs or devices. Zero for what is not a quantity."""
    match = _QUANTITY.fullmatch(str(quantity))
    return Decimal(match[1]) * _FACTORS[match[2]] if match else Decimal(0)
