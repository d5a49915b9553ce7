"""Names for a first overlay's package and tools."""

import re
from collections import Counter
from collections.abc import Sequence

from toolcharter.authoring.catalogue import function_of
from toolcharter.overlay.names import folded, usable_package_name, usable_tool_name
from toolcharter.spec import Spec
from toolcharter.spec.model import OperationEntry


def package_for(spec: Spec) -> str:
    info = spec.data.get("info")
    title = str(info.get("title", "")) if isinstance(info, dict) else ""
    noise = r"\b(the|rest|web|http|open ?api|fastapi|swagger|apis?|v?[0-9][0-9.]*)\b"
    return usable_package_name(" ".join(re.sub(noise, " ", title.lower()).split()[:3]))


def tool_names(entries: Sequence[OperationEntry]) -> list[str]:
    functions = Counter(map(function_of, entries))
    names: dict[str, str] = {}
    for entry in entries:
        words = entry.id or entry.route
        if function := function_of(entry):
            # Routers often call their functions just `create` or `index`.
            is_clear = functions[function] == 1 and "_" in function.strip("_")
            words = function if is_clear else _with_resource(function, entry)
        name = stem = usable_tool_name(words)
        serial = 1
        while folded(name) in names:
            serial += 1
            name = f"{stem}_{serial}"
        names[folded(name)] = name
    return list(names.values())


def _with_resource(function: str, entry: OperationEntry) -> str:
    news = [
        segment
        for segment in entry.path.split("/")
        if not re.fullmatch(r"|api|v\d+|.*\{.*", segment)
        and folded(segment.replace("-", "")).removesuffix("s") not in folded(function)
    ]
    return " ".join([function, *news[-1:]])
