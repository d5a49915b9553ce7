"""What is remembered of each call, and who is told."""
