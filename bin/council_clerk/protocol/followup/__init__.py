"""The protocols that follow a finished run: fix, recheck and ask."""
