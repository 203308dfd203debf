"""Fills a seat by calling an HTTP endpoint.

`seat.py` starts a call, and `tool_turns.py` carries it on while the model reads files. Each request
goes through `exchange.py`, which builds its body, posts it, and repeats it where that can help.
The `api_*.py` modules translate to and from each vendor's JSON, and do no I/O.
"""
