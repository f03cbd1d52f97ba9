"""What code objects and frames tell: whose code it is, what it mentions, and which line to name."""
