#!/usr/bin/env python3
"""Checks one voter's ballot. See docs/ballots.md."""

from council_clerk.voting.scripts import validate_main

if __name__ == "__main__":
    raise SystemExit(validate_main())
