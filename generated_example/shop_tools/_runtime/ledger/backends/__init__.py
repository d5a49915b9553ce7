"""The two databases that a ledger can live in."""
