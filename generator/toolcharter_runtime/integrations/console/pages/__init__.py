"""The pages: each is a function from a visit to a response."""
