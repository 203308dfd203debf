"""The run folder: storing it, advancing it and checking it."""
