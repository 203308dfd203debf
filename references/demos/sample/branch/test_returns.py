"""Returning part of an order."""

import unittest

from shop import place_order, return_items


class ReturnTest(unittest.TestCase):
    def test_refunds_the_returned_items(self) -> None:
        order = place_order({"mug": 2, "shirt": 1})
        self.assertEqual(return_items(order, {"mug": 1}), 1200)
        self.assertEqual(order.returned, {"mug": 1})
        self.assertEqual(order.refunded, 1200)

    def test_refuses_more_than_was_bought(self) -> None:
        with self.assertRaises(ValueError):
            return_items(place_order({"mug": 2}), {"mug": 3})

    def test_refuses_an_item_that_was_not_bought(self) -> None:
        with self.assertRaises(ValueError):
            return_items(place_order({"mug": 2}), {"poster": 1})
