"""The state of a call, and the stages that every tool runs."""
