"""Contracts in words, for models and for reviewers."""
