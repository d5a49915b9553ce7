"""`python -m benchmarks.descriptions` prints the table on choosing a tool."""

import math
import operator
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import click
import yaml

from benchmarks.bench import ROOT, Bench
from benchmarks.descriptions import subjects
from benchmarks.descriptions.subjects import Subject
from toolcharter.overlay.examples import NO_TOOL
from toolcharter.testing.evaluation.answers import Cache
from toolcharter.testing.evaluation.asking import Model, ask
from toolcharter.testing.evaluation.report import Report, report, share_of
from toolcharter.testing.evaluation.text import share_text
from toolcharter_runtime.contract import Prompt

_HERE = Path(__file__).parent
_KEPT = ROOT / ".cache" / "descriptions"
_MODEL = "SmolLM2-1.7B-Instruct"
_OURS = "toolcharter"


@click.command()
@click.option("--base-url", help="Ask a server of yours, and download no model.")
@click.option("--model", default=_MODEL, show_default=True, help="With --base-url.")
@click.option("--threads", default=2, show_default=True, type=click.IntRange(1))
def main(base_url: str | None, model: str, threads: int) -> None:
    """Put the prompts to a model. A run that is cut short goes on where it stopped."""
    prompts = yaml.safe_load((_HERE / "prompts.yaml").read_bytes())
    ours = subjects.ours()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        compared = {
            _OURS: ours,
            "without `not_for`": ours.without_not_for(),
            "FastMCP": subjects.fast_mcp(Bench(scratch, scratch, rounds=1)),
        }
        url = base_url or stack.enter_context(_served(threads))
        trial = Trial(
            Model(
                url, model, temperature=0, timeout=3600, concurrency=16, cached_as=model
            ),
            Cache(_KEPT / "answers.jsonl"),
            brief=None if base_url else 20,
        )
        whole = trial.report(_OURS, ours, prompts)
        click.echo(f"Valid arguments: {share_text(whole['valid_arguments'])}")
        click.echo(f"Right arguments: {share_text(whole['right_arguments'])}\n")
        trial.table(compared, prompts)


@dataclass(frozen=True)
class Trial:
    model: Model
    cache: Cache
    brief: int | None  # tokens that are enough to name the tool

    def table(self, compared: Mapping[str, Subject], prompts: list[Prompt]) -> None:
        reports = {
            name: self.report(name, subject, prompts)
            for name, subject in compared.items()
        }
        click.echo(
            "| Definitions | Right choice | Right tool | Declined | Wrong writes "
            "| Won, lost | Tokens a prompt |\n|---|---|---|---|---|---|--:|"
        )
        for name, each in reports.items():
            shares = [
                share_of(_chose_right(each)),
                each["right_tool"],
                each["declined"],
            ]
            cells = [name, *map(share_text, [*shares, each["wrong_writes"]])]
            cells.append("" if name == _OURS else _paired(reports[_OURS], each))
            cells.append(f"{(each['tokens']['input'] or 0) / len(prompts):,.0f}")
            click.echo(f"| {' | '.join(cells)} |")

    def report(self, name: str, subject: Subject, ours: list[Prompt]) -> Report:
        prompts = [prompt.copy() for prompt in ours]
        for prompt in prompts:
            if (tool := prompt.pop("tool")) != NO_TOOL:
                prompt["tool"] = subject.names.get(tool, tool)
        answers = ask(
            self.model if name == _OURS else replace(self.model, max_tokens=self.brief),
            [{"type": "function", "function": each} for each in subject.functions],
            [prompt["say"] for prompt in prompts],
            cache=self.cache,
            progress=lambda done, total: click.echo(
                f"{name}: {done} of {total}", err=True
            ),
        )
        # A brief answer has room for one call, so only the first counts in any.
        firsts = [[replace(each, calls=each.calls[:1])] for [each] in answers]
        return report(self.model.name, prompts, firsts, subject.offers)


def _chose_right(report: Report) -> list[bool]:
    """For each prompt: the right tool, or none where none serves."""
    return [
        [call["tool"] for call in prompt["answers"][0]["calls"]]
        == ([] if prompt["tool"] == NO_TOOL else [prompt["tool"]])
        for prompt in report["prompts"]
    ]


def _paired(ours: Report, other: Report) -> str:
    """Prompts that only one of the two got right, and the exact two-sided sign test."""
    gains = list(map(operator.sub, _chose_right(other), _chose_right(ours)))
    won, lost = gains.count(1), gains.count(-1)
    tail = sum(math.comb(won + lost, count) for count in range(min(won, lost) + 1))
    return f"{won}, {lost} (p = {min(1, 2 * tail / 2 ** (won + lost)):.2g})"


@contextmanager
def _served(threads: int) -> Iterator[str]:
    """The first run compiles llama.cpp for this machine and fetches 3.4 GB."""
    programs = _KEPT / "venv" / "bin"
    if not programs.exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    install = ["-m", "pip", "install", "--quiet", "-r", f"{_HERE}/requirements.txt"]
    subprocess.run([programs / "python", *install], check=True)
    serve = ["-m", "benchmarks.descriptions.model_server", f"{_KEPT}/weights"]
    with subprocess.Popen(
        [programs / "python", *serve, str(threads)],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            if not (url := server.stdout and server.stdout.readline().strip()):
                raise SystemExit("The model's server did not start.")
            yield url
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
