"""Turns a request into a plan. Every refusal happens here, before anything is written."""
