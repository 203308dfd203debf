"""Fills a seat by running an agent CLI in an empty folder. Start reading at `seat.py`."""
