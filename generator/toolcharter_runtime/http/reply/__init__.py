"""From what the API answered to what the model reads."""
