"""A file's media type from its first bytes or its name, and its name's ending."""

import functools
import re

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/tiff": rb"II\*\x00|MM\x00\*",
    "application/pdf": rb"%PDF-",
    "application/gzip": rb"\x1f\x8b\x08",
    "audio/mpeg": rb"ID3[\x02-\x04]",
    "audio/wav": rb"RIFF....WAVE",
    "audio/ogg": rb"OggS\x00",
    "audio/flac": rb"fLaC",
    "video/mp4": rb"....ftyp(isom|mp4[12])",
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_OFFICE_PARTS = {
    b"word/document.xml": f"{_OFFICE}.wordprocessingml.document",
    b"xl/workbook.xml": f"{_OFFICE}.spreadsheetml.sheet",
    b"ppt/presentation.xml": f"{_OFFICE}.presentationml.presentation",
}
# Python's own table lacks these in some versions, or gives them an odd ending.
_ENDINGS = {
    "application/gzip": ".gz",
    "application/xml": ".xml",
    "application/yaml": ".yaml",
    "application/jsonl": ".jsonl",
    "audio/flac": ".flac",
    "audio/ogg": ".ogg",
    "audio/wav": ".wav",
    "image/jpeg": ".jpg",
    "image/jpg": ".jpg",
    "image/webp": ".webp",
    "text/markdown": ".md",
    **dict(zip(_OFFICE_PARTS.values(), (".docx", ".xlsx", ".pptx"), strict=True)),
}


def of_content(content: bytes) -> str | None:
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return media_type
    return None


def of_container(content: bytes) -> str | None:
    """Returns a text or zip-based type. Many types are these, so a name says more."""
    if content.startswith(b"PK\x03\x04"):
        inside = (kind for part, kind in _OFFICE_PARTS.items() if part in content)
        return next(inside, "application/zip")
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return None
    return None if re.search(rb"[\x00-\x08]", content) else "text/plain"


def of_name(name: str) -> str | None:
    _, dot, ending = name.lower().rpartition(".")
    return next((kind for kind, end in _table() if end == dot + ending), None)


def ending_of(media_type: str) -> str:
    """Returns an ending such as ".pdf", or "" for a type that has none."""
    return next((end for kind, end in _table() if kind == media_type), "")


@functools.cache
def _table() -> list[tuple[str, str]]:
    import mimetypes  # Only an upload needs it.

    # The module's functions are avoided, since they read the machine's own files.
    known = mimetypes.MimeTypes().types_map[True].items()
    usual = [(kind, end) for end, kind in known if not kind.endswith("octet-stream")]
    return [*_ENDINGS.items(), *usual]
