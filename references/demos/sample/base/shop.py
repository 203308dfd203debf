"""Orders, coupons and refunds. All amounts are whole cents."""

from dataclasses import dataclass

PRICES = {"mug": 1200, "shirt": 2500, "poster": 799}
COUPONS = {"WELCOME10": 10, "HALFOFF": 50}
SHIPPING = 500


@dataclass
class Order:
    """What a customer bought, and the money that has changed hands."""

    items: dict[str, int]
    percent_off: int
    paid: int
    refunded: int = 0
    cancelled: bool = False


def place_order(items: dict[str, int], coupon: str = "") -> Order:
    """Charge for the items, less any coupon, plus shipping."""
    if not items or min(items.values()) < 1:
        raise ValueError("order at least one of each item")
    percent_off = COUPONS[coupon] if coupon else 0
    goods = sum(PRICES[name] * quantity for name, quantity in items.items())
    return Order(dict(items), percent_off, goods * (100 - percent_off) // 100 + SHIPPING)


def cancel_order(order: Order) -> int:
    """Cancel the order, and return the amount to send back to the customer."""
    if order.cancelled:
        raise ValueError("this order is cancelled")
    order.cancelled = True
    order.refunded += order.paid
    return order.paid
