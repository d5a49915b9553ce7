"""Contract terms in plain words, for tables, CONTRACTS.md and findings."""

from toolcharter.runtime.contract import Limit, ToolContract
from toolcharter.runtime.text import duration_text


def approval_word(tool: ToolContract) -> str:
    approval = tool.get("approval", "-")
    return approval if isinstance(approval, str) else "conditional"


def limit_text(limit: Limit) -> str:
    return f"{counted(limit['calls'], 'call')} per {duration_text(limit['per'])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
