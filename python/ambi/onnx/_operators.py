"""Importing this fills the table of operators."""
