"""At most once: what makes two writes the same, and how one is claimed and settled."""
