"""The files that make up a spec, and which of them it may read."""

import os
from pathlib import Path
from urllib.parse import quote, urlsplit

from toolcharter.diagnostics import UnusableInput
from toolcharter.documents import is_url, origin, public_url, read_document
from toolcharter.spec.nodes import File, Node

MAX_DOWNLOADS = 5000


class Files:
    def __init__(self, root: File, *, allow_remote_refs: bool) -> None:
        self.root = root
        self._allow_remote_refs = allow_remote_refs
        self._read: dict[str, File | UnusableInput] = {root.uri: root}
        self._downloads = 0

    def open(self, uri: str, mention: Node) -> File:
        """Returns the file at `uri`, which `mention` refers to."""
        self._check(uri, mention)
        if uri not in self._read:
            try:
                self._read[uri] = self._load(uri)
            except UnusableInput as error:
                self._read[uri] = error
        found = self._read[uri]
        if isinstance(found, File):
            return found
        cause = found.diagnostics[0]
        if cause.place.line is not None:
            raise found
        message = f"Cannot follow the reference to {cause.place}. {cause.message}"
        raise mention.error(message, cause.remedy)

    def short_name(self, uri: str) -> str:
        """Returns `uri` as the root would refer to it, with no path of this machine."""
        if uri == self.root.uri:
            return ""
        if not (uri.startswith("file:///") and self.root.uri.startswith("file:///")):
            return uri
        try:
            relative = os.path.relpath(_path(uri), _path(self.root.uri).parent)
        except (ValueError, OSError):  # It is on another drive, or is no path at all.
            return uri
        return quote(os.fsencode(Path(relative).as_posix()))

    def _check(self, uri: str, mention: Node) -> None:
        if is_url(uri):
            if not self._may_visit(uri):
                raise mention.error(
                    f"The spec refers to a remote document, {public_url(uri)}.",
                    "Pass --allow-remote-refs to fetch it, or refer to a local copy.",
                )
            if uri not in self._read and self._downloads >= MAX_DOWNLOADS:
                raise mention.error(
                    f"The spec refers to more than {MAX_DOWNLOADS} remote documents.",
                    "Bundle it into one file.",
                )
        elif not uri.startswith("file:///") or uri.startswith("file:////"):
            raise mention.error(
                f"Cannot follow the reference to '{uri}': it is not a local file, an "
                "http(s) URL or the $id of a schema."
            )
        elif is_url(mention.file.uri):
            raise mention.error(
                f"A remote document may not read the local file '{uri}'.",
                "Download the document, and refer to your copy.",
            )
        elif _is_special(_path(uri)):
            raise mention.error(
                f"The reference to '{self.short_name(uri)}' names a directory or a "
                "device, not a file."
            )

    def _may_visit(self, url: str) -> bool:
        try:
            return self._allow_remote_refs or origin(url) == origin(self.root.uri)
        except ValueError:
            return False

    def _load(self, uri: str) -> File:
        if is_url(uri):
            self._downloads += 1
            document = read_document(uri, may_visit=self._may_visit)
        else:
            document = read_document(self._as_the_user_would_name(uri))
        file = File(document.name, document.uri, document.data, document.place)
        # Links and redirects give one file several names.
        known = self._read.setdefault(document.uri, file)
        return known if isinstance(known, File) else file

    def _as_the_user_would_name(self, uri: str) -> Path:
        path = _path(uri)
        if not Path(self.root.name).is_absolute() and path.is_relative_to(Path.cwd()):
            return path.relative_to(Path.cwd())
        return path


def _is_special(path: Path) -> bool:
    """Returns whether this is a pipe or a device, whose reading might never end."""
    try:
        return path.exists() and not path.is_file()
    except OSError:
        return False  # Reading it will say why.


def _path(uri: str) -> Path:
    from urllib.request import url2pathname  # It is slow to import, and seldom needed.

    return Path(url2pathname(urlsplit(uri).path))
