"""Warnings about contracts that work, but that their author may come to regret."""
