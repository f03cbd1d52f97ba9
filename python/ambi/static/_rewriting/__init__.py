"""From a function's source to code that calls a helper for each construct."""
