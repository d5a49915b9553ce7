"""`python -m <package>`, run in this process."""

import importlib

from tests.writes.bank import TOKEN


def runner(bank, api, ledger, monkeypatch, capsys):
    """Only `call` is given the API's address and credential."""
    monkeypatch.setenv("DEMO_TOOLS_LEDGER", ledger.location)

    def run(*argv, package=bank):
        main = importlib.import_module("toolcharter_runtime.cli").main
        with monkeypatch.context() as patch:
            if "call" in argv:
                patch.setenv("BANK_TOKEN", TOKEN)
                patch.setenv("DEMO_TOOLS_BASE_URL", api.url)
            try:
                status = main(package.Tools, package.AsyncTools, argv)
            except SystemExit as stop:
                status = stop.code
        output = capsys.readouterr()
        return status, output.out + output.err

    return run
