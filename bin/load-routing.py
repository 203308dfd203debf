#!/usr/bin/env python3
"""Checks a seat map and shows each member's seat: load-routing.py [panel flags] [--json] MAP."""

from council_clerk.commands.main import main

main("routing")
