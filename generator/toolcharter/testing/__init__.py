"""Tests of an overlay: its examples, and its prompts put to a model."""
