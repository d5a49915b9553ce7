"""Generate typed agent tools from an OpenAPI spec."""
