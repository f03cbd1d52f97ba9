"""Python values that only a run can tell: numbers, arrays, lists and choices among kinds."""
