"""Placing and cancelling orders."""

import unittest

from shop import cancel_order, place_order


class OrderTest(unittest.TestCase):
    def test_charges_for_goods_and_shipping(self) -> None:
        self.assertEqual(place_order({"mug": 2}).paid, 2900)

    def test_takes_a_coupon_off_the_goods(self) -> None:
        self.assertEqual(place_order({"mug": 2}, "HALFOFF").paid, 1700)

    def test_cancels_an_order_once(self) -> None:
        order = place_order({"shirt": 1})
        self.assertEqual(cancel_order(order), 3000)
        with self.assertRaises(ValueError):
            cancel_order(order)
