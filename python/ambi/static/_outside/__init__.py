"""The Python state that a function reads and writes, as its capture finds it."""
