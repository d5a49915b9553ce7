"""Lowers an overlay and its spec to contracts, and judges them."""
