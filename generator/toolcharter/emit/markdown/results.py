"""What the model gets back: the fields, and the declared errors."""

from collections.abc import Iterator

from toolcharter.emit.markup import cell_code, cell_expression, code, prose, table
from toolcharter.wording.guards import counted
from toolcharter_runtime.contract import DeclaredError, Output, ToolContract
from toolcharter_runtime.contract.schema_paths import follow, kept, without_brackets


def result_blocks(tool: ToolContract) -> Iterator[str]:
    output = tool["output"]
    yield table(("Output", "Meaning"), _output_rows(output))
    yield f"**Output:** {_extent(output)}."
    errors = [_error_row(*each) for each in tool["errors"].items()]
    listing = table(("Error", "Status", "Hint"), errors)
    yield listing or "**Errors:** only the built-in codes."


def with_use(text: str, tool: str | None) -> str:
    """Words for the model, and the tool that they point it to."""
    return prose(text) + (f" (use {cell_code(tool)})" if tool else "")


def _extent(output: Output) -> str:
    if output["keep"] is True:
        text = "**everything** that the API returns"
    elif output["keep"] or output.get("computed"):
        text = "only the fields above"
    else:
        text = "no fields"
    text += f", cut at {counted(output['max_items'], 'item')}"
    text += f" or {counted(output['max_bytes'], 'byte')}"
    if "paging" in output:
        text += f", paged by {code(output['paging']['argument'])}"
    return text


def _error_row(status: str, error: DeclaredError) -> tuple[str, str, str]:
    hint = with_use(error.get("hint", ""), error.get("use"))
    if "effect" in error:
        claim = "did not happen" if error["effect"] == "none" else "may have happened"
        hint = f"{hint} **The author says that the write {claim}.**".lstrip()
    return (
        cell_code(error["code"]) if "code" in error else "built-in",
        prose(status),
        hint,
    )


def _output_rows(output: Output) -> list[tuple[str, str]]:
    """Markdown cells: each kept or computed field, and what is known of it."""
    computed = output.get("computed", {})
    paths = [follow(names, output["schema"])[0] for names in kept(output["keep"])]
    remarks = [
        *((path, "") for path in paths if path),
        *((path, prose(meaning)) for path, meaning in output["meanings"].items()),
        *((name, f"Computed as {cell_expression(v)}.") for name, v in computed.items()),
        *(
            (follow(tuple(names), output["schema"])[0], "Decoded from base64.")
            for names in output.get("decode", ())
        ),
    ]
    rows: dict[str, tuple[str, str]] = {}
    for written, remark in remarks:
        path, earlier = rows.get(without_brackets(written), (written, ""))
        rows[without_brackets(written)] = path, f"{earlier} {remark}".strip()
    return [(cell_code(path or "the reply"), text) for path, text in rows.values()]
