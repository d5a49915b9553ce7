"""What a programmer reads in the generated methods and models."""

import ast
import inspect
import itertools

from tests.support.packages import obj, one_operation, read_tool, write_tool

HOSTILE = 'a """ + __import__("os").abort() + """ \\N{ note-0 \\'


def field_docstrings(models):
    tree = ast.parse(inspect.getsource(models))
    return {
        f"{model.name}.{field.target.id}": inspect.cleandoc(after.value.value)
        for model in tree.body
        if isinstance(model, ast.ClassDef)
        for field, after in itertools.pairwise(model.body)
        if isinstance(after, ast.Expr)
    }


def test_a_field_says_what_it_means(generate):
    user = obj(**dict.fromkeys("abcdefgh", "string"))
    cents = {"type": "integer", "description": "In cents."}
    tree = {"$ref": "#/components/schemas/Tree"}
    spec = one_operation(
        "POST /refunds",
        body=obj(amount=cents, odd=obj(**{"from": cents}), tree=tree),
        returns=obj(lines={"type": "array", "items": user}, author=user),
        schemas={"Tree": obj(size=cents, next={"oneOf": [tree, {"type": "string"}]})},
    )
    output = {
        f"{holder}.{key}": None for holder in ("lines", "author") for key in "abcdefgh"
    }
    package = generate(spec, {"t": write_tool(output=output | {"lines.a": HOSTILE})})
    assert field_docstrings(package.models) == {
        "TInput.amount": "In cents.",
        "TInputTree.size": "In cents.",
        "TOutputLinesItem.a": HOSTILE,
    }
    hints = package.models.TOutput.__annotations__
    assert "TOutputLinesItem" not in str(hints["author"])


def test_a_method_says_what_a_call_entails(generate):
    tool = write_tool(
        does="Returns money",
        not_for=[{"text": "Looking.", "use": "look"}],
        approval={"unless": {"amount": {"maximum": 20}}},
        limit={"calls": 3, "per": "1h"},
        errors={"404": {"code": "no_order", "hint": "Check the id"}},
    )
    spec = one_operation("POST /refunds", body=obj(amount="integer"))
    package = generate(spec, {"refund": tool, "look": read_tool()})
    assert inspect.getdoc(package.Tools.refund).split("\n") == [
        "Returns money.",
        "",
        "This write cannot be undone.",
        "It needs a person's approval unless `amount <= 20`.",
        "It is limited to 3 calls per 1h.",
        "",
        "Not for:",
        "    Looking; use `look`.",
        "",
        "Error codes:",
        "    no_order: The API answered 404. Check the id.",
    ]


def test_a_method_shows_named_values_as_written_and_a_limit_that_asks(generate):
    tool = write_tool(
        let={"most": "20"},
        rules={"big": {"require": "args.amount < most", "says": "Stay under {most}."}},
        approval={"unless": "args.amount * 2 < most"},
        limit={"calls": 3, "per": "1h", "then": "ask"},
    )
    spec = one_operation("POST /refunds", body=obj(["amount"], amount="integer"))
    said = inspect.getdoc(generate(spec, {"refund": tool}).Tools.refund).split("\n")
    assert {
        "It needs a person's approval unless `args.amount * 2 < most`.",
        "Beyond 3 calls per 1h, a person must approve it.",
        "    big: Stay under {most}.",
    } <= set(said)
