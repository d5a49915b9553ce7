"""Parts of a contract in plain words, for descriptions, CONTRACTS.md and findings.

What a description shares with the others comes from the catalogue, which is English
except while an overlay in another language is being lowered.
"""

from collections.abc import Mapping
from functools import reduce

from toolcharter_runtime import contract
from toolcharter_runtime.phrases import say
from toolcharter_runtime.text import compact_json, duration_text

_SIGNS = {
    "maximum": "<=",
    "exclusiveMaximum": "<",
    "minimum": ">=",
    "exclusiveMinimum": ">",
}
_COMPARISONS = {
    "const": "describe.is",
    "enum": "describe.is_in",
    "pattern": "describe.matches",
    "maxLength": "describe.has_length",
    "maxItems": "describe.has_length",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number_text(number: float) -> str:
    whole, point, fraction = f"{number:,}".removesuffix(".0").partition(".")
    if point:  # A separator could be taken for the decimal point.
        return f"{whole.replace(',', '')}.{fraction}"
    return whole.replace(",", say("describe.thousands_separator"))


def approval_word(tool: contract.ToolContract) -> str:
    approval = tool.get("approval", "-")
    if contract.may_ask(tool) and contract.may_skip_approval(tool):
        return "conditional"
    return approval if isinstance(approval, str) else "always"


def approval_text(approval: str | contract.ApprovalPolicy | None) -> str:
    if not isinstance(approval, dict):
        return approval or "not asked"
    if (unless := approval.get("unless")) is None:
        return "always"
    said = unless if isinstance(unless, str) else conditions_text(unless)
    return f"needed unless {said}"


def conditions_text(conditions: Mapping[str, contract.Schema]) -> str:
    tests = [test for each in conditions.items() for test in _tests(*each)]
    return reduce(lambda a, b: say("describe.and", first=a, second=b), tests or [""])


def _tests(argument: str, schema: contract.Schema) -> list[str]:
    tests, others = [], {}
    for keyword, value in schema.items():
        text = compact_json(value)
        if keyword in _SIGNS:
            tests.append(f"{argument} {_SIGNS[keyword]} {text}")
        elif keyword in _COMPARISONS:
            tests.append(say(_COMPARISONS[keyword], argument=argument, value=text))
        else:
            others[keyword] = value
    if others or not tests:
        tests.append(
            say("describe.fits", argument=argument, value=compact_json(others))
        )
    return tests


def reversible_text(reversible: bool | contract.ReversibleBy | None) -> str:
    if not isinstance(reversible, dict):
        return {True: "yes", False: "no", None: "unset"}[reversible]
    if arguments := reversible.get("arguments"):
        given = ", ".join(f"{name}: {source}" for name, source in arguments.items())
        return f"by {reversible['by']} with {given}"
    return f"by {reversible['by']}"


def limit_text(limit: contract.Limit, names: Mapping[str, str] | None = None) -> str:
    """Describes a limit. With `names`, it shows only the expressions named there."""

    def shown(expression: str) -> str | None:
        return expression if names is None else names.get(expression)

    period, unit = duration_text(limit["per"]), limit.get("unit")
    if "total" not in limit and unit:
        amount = f"{number_text(limit['calls'])} {unit}"
        text = say("describe.total", maximum=amount, period=period)
    elif "total" not in limit:
        calls = limit["calls"]
        count = calls if calls == 1 else number_text(calls)
        text = say("describe.calls", count=count, period=period)
    else:
        argument, maximum = shown(limit["total"]), number_text(limit["maximum"])
        maximum = f"{maximum} {unit}" if unit else maximum
        key = "describe.total_of" if argument else "describe.total"
        text = say(key, maximum=maximum, argument=argument, period=period)
    if limit.get("by") == "everyone":
        text = say("describe.by_everyone", limit=text)
    elif "by" in limit and (argument := shown(limit["by"])):
        text = say("describe.by_each", limit=text, argument=argument)
    if "name" in limit:
        return say("describe.shared", limit=text, name=limit["name"])
    return text


def limit_terms(limit: contract.Limit) -> str:
    """Returns all that a reviewer needs to know of a limit."""
    return limit_text(limit) + (", then a person is asked" if "then" in limit else "")


def credential_text(credential: contract.Credential) -> str:
    details = [
        f"{key} {compact_json(value)}"
        for key, value in credential.items()
        if key not in ("type", "env")
    ]
    text = f"{credential['type']} from ${credential['env']}"
    return f"{text} ({', '.join(details)})" if details else text


def not_for_text(entry: contract.NotFor) -> str:
    if "use" not in entry:
        return entry["text"]
    return say("describe.use", text=entry["text"], tool=entry["use"])


def route_text(request: contract.RequestTemplate) -> str:
    route = f"{request['method']} {request.get('base_url', '')}{request['path']}"
    return f"{request['api']}: {route}" if "api" in request else route
