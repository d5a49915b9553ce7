"""Which names a tool and a package may have."""

import keyword
import re
import sys
import unicodedata

TOOL_NAME = "[A-Za-z][A-Za-z0-9_]{0,63}"
CLIENT_ATTRIBUTES = ("call", "definitions", "respond", "view", "operator", "close")
# The methods' annotations use these, and a method of the same name would hide one.
_IN_ANNOTATIONS = ("models", "Result", "Unpack")
RESERVED = (*CLIENT_ATTRIBUTES, *_IN_ANNOTATIONS)
# A generated package, its integrations or its tests import these.
_LIBRARIES = re.compile(
    r"toolcharter(_runtime)?|httpx2?|httpcore2?|h11|anyio|sniffio|idna|certifi|truststore"
    r"|jsonschema(_rs)?|typing_extensions|mcp(_types)?|starlette|uvicorn|agents|openai"
    r"|anthropic|pydantic(_ai|_core)?|langchain(_core)?|langgraph|psycopg(_pool)?"
    r"|opentelemetry|pytest|tests"
)
_WITHOUT_BASE = str.maketrans("øØłŁđĐðı", "oOlLdDdi") | str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th"}
)


def unaccented(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.translate(_WITHOUT_BASE))
    return "".join(each for each in letters if not unicodedata.combining(each))


def snake_case(text: str) -> str:
    bare = unaccented(text)
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", bare)
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def folded(name: str) -> str:
    """Returns a key that is equal for tools whose types would get the same names."""
    return name.replace("_", "").lower()


def tool_name_problem(name: str) -> str | None:
    """Returns why `name` cannot be a Python method and a provider's tool, or None."""
    if not re.fullmatch(TOOL_NAME, name):
        return "must be a letter and up to 63 more letters, digits and underscores"
    if keyword.iskeyword(name):
        return "is a Python keyword"
    if name in RESERVED:
        return "is taken by the generated client"
    return None


def usable_tool_name(text: str) -> str:
    name = snake_case(text)[:60].rstrip("_")
    if not name[:1].isalpha():
        name = f"op_{name}".rstrip("_")
    return f"{name}_op" if tool_name_problem(name) else name


def usable_package_name(text: str) -> str:
    stem = snake_case(text).lstrip("0123456789_")[:40].rstrip("_")
    return f"{stem.removesuffix('_tools') or 'api'}_tools"


def package_name_problem(name: str) -> str | None:
    if keyword.iskeyword(name) or not re.fullmatch(
        r"[A-Za-z]([A-Za-z0-9_]{0,98}[A-Za-z0-9])?", name
    ):
        return "is not a name that Python can install and import"
    if name in sys.stdlib_module_names:
        return f"would hide '{name}' of the standard library"
    if _LIBRARIES.fullmatch(name):
        return f"would hide '{name}', which generated packages use"
    return None
