"""JSON Schema at run time: what fits, what does not, and what can be repaired."""
