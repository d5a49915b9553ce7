"""From the schemas that specs really have to plain JSON Schema 2020-12."""
