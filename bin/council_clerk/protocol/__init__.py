"""The two councils, as pure functions of a plan and the replies so far."""
