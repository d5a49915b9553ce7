"""Things from outside Python. Without one a test skips, except in CI."""

import functools
import lzma
import os
import shutil
import tarfile
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (CI must not skip this test)")
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


@functools.cache
def outside_spec(name, scratch):
    """Unpack `name`.xz from the TOOLCHARTER_SPECS folder into `scratch`."""
    folder = os.environ.get("TOOLCHARTER_SPECS")
    if not folder or not (packed := Path(folder, f"{name}.xz")).exists():
        missing(f"set TOOLCHARTER_SPECS to a folder that holds {name}.xz")
    if name.endswith(".tar"):
        with tarfile.open(packed) as archive:
            archive.extractall(scratch / name, filter="data")
    else:
        (scratch / name).write_bytes(lzma.decompress(packed.read_bytes()))
    return scratch / name
