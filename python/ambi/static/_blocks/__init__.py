"""Branches and loops on lazy conditions: tracing them, and merging the state that they leave."""
