"""JSON and YAML 1.2 documents, from a file or a URL, that know their lines."""

from toolcharter.documents.applications import is_application
from toolcharter.documents.document import Document, read_document, read_spec
from toolcharter.documents.limits import Key, Keys
from toolcharter.documents.sources import is_url, origin, public_url

__all__ = [
    "Document",
    "Key",
    "Keys",
    "is_application",
    "is_url",
    "origin",
    "public_url",
    "read_document",
    "read_spec",
]
