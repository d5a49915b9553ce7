"""One HTTP step: a request out, and what came back."""
