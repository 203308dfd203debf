"""Reads ballots and counts them. Standard library only, so the two scripts run anywhere."""
