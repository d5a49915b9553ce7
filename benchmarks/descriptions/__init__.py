"""Whether the descriptions help a small real model to choose its tool."""
