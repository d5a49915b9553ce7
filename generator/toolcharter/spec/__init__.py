"""Swagger 2.0 and OpenAPI 3 specs, read one operation at a time."""

from toolcharter.spec.spec import Spec, load_spec

__all__ = ["Spec", "load_spec"]
