"""Turns the API's reply into what the model reads."""
