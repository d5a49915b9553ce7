"""Swagger 2.0 and OpenAPI 3 specs, read one operation at a time."""

from toolcharter.spec.loading import load_spec
from toolcharter.spec.spec import Spec

__all__ = ["Spec", "load_spec"]
