"""What the model gets back: the fields, and the declared errors."""

from collections.abc import Iterator
from typing import Any

from toolcharter.emit.markdown.inputs import type_text
from toolcharter.emit.markup import cell_code, cell_expression, code, prose, table
from toolcharter_runtime.contract import DeclaredError, Output, ToolContract
from toolcharter_runtime.contract.schema_paths import follow, kept, without_brackets


def result_blocks(tool: ToolContract) -> Iterator[str]:
    output = tool["output"]
    if output["keep"] is True:
        yield "The model gets **everything** that the API returns."
    elif not output["keep"] and not output.get("computed"):
        yield "The model gets no fields."
    yield table(("Output", "Value"), _output_rows(output))
    if "paging" in output:
        yield f"It is paged by {code(output['paging']['argument'])}."
    errors = [_error_row(*each) for each in tool["errors"].items()]
    yield table(("Error", "Status", "Hint"), errors)


def with_use(text: str, tool: str | None) -> str:
    """Returns words for the model, with the tool that they point it to."""
    return prose(text) + (f" (use {cell_code(tool)})" if tool else "")


def _error_row(status: str, error: DeclaredError) -> tuple[str, str, str]:
    hint = with_use(error.get("hint", ""), error.get("use"))
    if "effect" in error:
        claim = "did not happen" if error["effect"] == "none" else "may have happened"
        hint = f"{hint} **The author says that the write {claim}.**".lstrip()
    return (
        cell_code(error["code"]) if "code" in error else "built-in",
        prose(status),
        hint or "none",
    )


def _output_rows(output: Output) -> list[tuple[str, str]]:
    """Returns Markdown cells: each kept or computed field, its type and its meaning."""
    computed = output.get("computed", {})
    fields = [*kept(output["keep"]), *((name,) for name in computed)]
    declared = [follow(names, output["schema"]) for names in fields if names]
    remarks = [
        *((path, _types(schemas)) for path, schemas in declared),
        *((path, prose(meaning)) for path, meaning in output["meanings"].items()),
        *((name, f"Computed as {cell_expression(v)}.") for name, v in computed.items()),
        *(
            (follow(tuple(names), output["schema"])[0], "Decoded from base64.")
            for names in output.get("decode", ())
        ),
    ]
    rows: dict[str, tuple[str, list[str]]] = {}
    for path, remark in remarks:
        rows.setdefault(without_brackets(path), (path, []))[1].append(remark)
    return [
        (cell_code(path or "the reply"), _joined(texts))
        for path, texts in rows.values()
    ]


def _types(schemas: list[Any]) -> str:
    return " or ".join(dict.fromkeys(map(type_text, schemas))) or "any"


def _joined(texts: list[str]) -> str:
    *earlier, last = texts
    return " ".join([*(text.removesuffix(".") + "." for text in earlier), last])
