"""`toolcharter eval`."""

import json
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from toolcharter.cli.building import source_options
from toolcharter.cli.terminal import show
from toolcharter.diagnostics import Place, unusable

if TYPE_CHECKING:
    from toolcharter.testing.evaluation.asking import Model
    from toolcharter.testing.evaluation.report import Report
    from toolcharter_runtime.contract import Contracts

_FILE = click.Path(dir_okay=False, path_type=Path)
_COUNT = click.IntRange(1)
_KEY_VARIABLE = "OPENAI_API_KEY"


class _Number(click.FloatRange):
    """A float range that refuses "nan", against which no score would ever fail."""

    def convert(self, value: Any, param: Any, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def _address(_: click.Context, __: click.Parameter, url: str) -> str:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname
        if is_whole and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise click.BadParameter("Give an address such as http://127.0.0.1:8080/v1.")


def _api_key(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    key = os.environ.get(name or _KEY_VARIABLE, "").strip()
    if name and not key:
        raise click.BadParameter(f"{name} is not set.")
    if not (key.isascii() and key.isprintable()):
        raise click.BadParameter("The key holds a character that cannot be sent.")
    return key or None


@click.command("eval")
@click.argument("overlay", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--base-url",
    required=True,
    metavar="URL",
    callback=_address,
    help="Of a server that speaks OpenAI's Chat Completions.",
)
@click.option(
    "--model", "name", required=True, metavar="NAME", help="The model to ask."
)
@click.option(
    "--api-key-env",
    "api_key",
    metavar="NAME",
    callback=_api_key,
    help=f"The variable with the key. Default: {_KEY_VARIABLE}, if it is set.",
)
@click.option("--system", metavar="TEXT", help="Your agent's system prompt.")
@click.option("--temperature", type=_Number(0), help="Default: the server's.")
@click.option(
    "--reasoning-effort",
    metavar="LEVEL",
    help="Such as none or low. Some models refuse tools without it.",
)
@click.option("--max-tokens", type=_COUNT, help="For each answer.")
@click.option("--repeats", default=1, type=_COUNT, help="Ask each prompt so often.")
@click.option(
    "--concurrency", default=4, show_default=True, type=_COUNT, help="Requests at once."
)
@click.option(
    "--timeout",
    default=120,
    show_default=True,
    type=_Number(0, 86400, min_open=True),
    help="Seconds for each request.",
)
@click.option("--cache", type=_FILE, help="Keep answers here, and do not ask again.")
@click.option("--fail-under", type=_Number(0, 1), help="Fail on a lower score.")
@click.option("--baseline", type=_FILE, help="Fail if the run is worse than this one.")
@click.option(
    "--tolerance",
    default=0,
    type=_Number(0, 1),
    help="How much worse than the baseline a run may be.",
)
@click.option("--save-baseline", type=_FILE, help="Write a run that passes here.")
@click.option(
    "--format",
    "form",
    default="text",
    show_default=True,
    type=click.Choice(["text", "json"]),
)
@source_options
def evaluate(
    overlay: Path,
    spec: tuple[str, ...],
    out: Path | None,
    allow_remote_refs: bool,
    repeats: int,
    cache: Path | None,
    fail_under: float | None,
    baseline: Path | None,
    tolerance: float,
    save_baseline: Path | None,
    form: str,
    **model: Any,
) -> None:
    """Put the overlay's `prompts` to a model, and score the calls that it chooses.

    No tool is run, and the API is never called.
    """
    from toolcharter.build import build_contracts
    from toolcharter.testing.evaluation import report as baselines
    from toolcharter.testing.evaluation.asking import Model
    from toolcharter.testing.evaluation.text import report_lines

    contracts = build_contracts(
        overlay, spec=spec, out=out, allow_remote_refs=allow_remote_refs
    ).contracts
    if not contracts.get("prompts"):
        example = f"{{say: ..., tool: {contracts['tools'][0]['name']}}}"
        remedy = f"Add `prompts` at its root, each like {example}."
        raise unusable(Place(str(overlay)), "The overlay has no prompts.", remedy)
    before = baseline and baselines.read(baseline, contracts["prompts"])
    if save_baseline:
        baselines.check_replaceable(save_baseline)

    report = _run(overlay, contracts, Model(**model), repeats, cache)
    failures = []
    if fail_under is not None and report["score"] < fail_under:
        failures.append(f"The score, {report['score']:.3g}, is under {fail_under:g}.")
    if before:
        report["baseline"] = baselines.change(before, report)
        if baselines.regressed(report["baseline"], tolerance):
            failures.append(f"The run is worse than {baseline}.")
    if form == "json":
        click.echo(json.dumps(report, indent=2))
    else:
        for line in report_lines(report):
            show(line)
    if failures:
        show(" ".join(failures), err=True)
        raise SystemExit(1)
    if save_baseline:
        baselines.save(save_baseline, report)


def _run(
    overlay: Path,
    contracts: "Contracts",
    model: "Model",
    repeats: int,
    cache: Path | None,
) -> "Report":
    from toolcharter.testing.evaluation.answers import Cache
    from toolcharter.testing.evaluation.asking import ask
    from toolcharter.testing.evaluation.grading import offer_of
    from toolcharter.testing.evaluation.report import report
    from toolcharter_runtime.call.charter import Charter
    from toolcharter_runtime.results import ConfigurationError

    try:
        definitions = Charter(contracts).definitions("openai")
    except ConfigurationError as error:
        remedy = "For `eval`, split the overlay."
        raise unusable(Place(str(overlay)), str(error), remedy) from None
    prompts = contracts["prompts"]
    answers = ask(
        model,
        definitions,
        [prompt["say"] for prompt in prompts],
        repeats=repeats,
        cache=Cache(cache) if cache else None,
        progress=_show_progress,
    )
    offers = {tool["name"]: offer_of(tool) for tool in contracts["tools"]}
    return report(model.name, prompts, answers, offers)


def _show_progress(done: int, total: int) -> None:
    """Shows one changing line on a terminal, and about ten lines in a log."""
    line = f"Answers: {done} of {total}"
    if sys.stderr.isatty():
        click.echo(line + ("\n" if done == total else "\r"), err=True, nl=False)
    elif done == total or done % math.ceil(total / 10) == 0:
        click.echo(line, err=True)
