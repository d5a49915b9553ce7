"""Replays the airline's writes through the generated package: `… FILE URL`."""

import importlib
import sys
from pathlib import Path

from tests.support.airline import read_cases, replay

file, url = sys.argv[1:]
replay(importlib.import_module("airline_tools").Tools, read_cases(Path(file)), url)
