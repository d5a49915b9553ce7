"""CONTRACTS.md: the contracts as a reviewer reads them."""

from toolcharter.contracts.size import estimated_tokens
from toolcharter.emit.environment import render
from toolcharter.emit.wording import approval_word
from toolcharter.runtime.contract import Contracts


def contracts_markdown(contracts: Contracts) -> str:
    return render(
        "CONTRACTS.md.jinja",
        contracts=contracts,
        approval_word=approval_word,
        estimated_tokens=estimated_tokens,
    )
