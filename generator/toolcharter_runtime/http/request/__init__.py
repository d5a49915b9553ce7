"""From a call's values to the exact request."""
