"""Help with starting an overlay: `list` and `init`."""
