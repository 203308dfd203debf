#!/usr/bin/env python3
"""Counts the voters' ballots. See docs/ballots.md."""

from council_clerk.voting.scripts import tally_main

if __name__ == "__main__":
    raise SystemExit(tally_main())
