"""Transports: they move a task to a model and its reply back, and know no protocol.

Start at `providers.py`, which hands a `Query` to `http/seat.py` or to `cli/seat.py`. Each returns a
`Delivery`. The two halves never import each other, and the other modules here serve both.
"""
