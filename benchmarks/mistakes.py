"""What each subject does with an agent's usual mistakes."""

from collections.abc import Iterator

from benchmarks.bench import OURS, Bench, loopback_api
from benchmarks.measuring import finish
from benchmarks.peers import cut_spec, python_client_generator


def mistakes(bench: Bench) -> Iterator[str]:
    python_client_generator(bench).whole_cost()
    rows = [
        "| | Wrong enum | Misspelt argument | One write twice | Definitions | Result |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, subject, run in (
        (OURS, "ours", bench.subject),
        ("FastMCP", "fast_mcp", bench.peer),
        ("FastMCP, `strict_input_validation`", "strict_fast_mcp", bench.peer),
        ("openapi-python-client", "python_client", bench.peer),
    ):
        paths: list[str] = []
        with loopback_api(bench.example_issue, seen=paths) as url:
            printed, _ = finish(run("mistakes", subject, url, cut_spec(bench)).start())
        if not any("/valid/" in path for path in paths):
            raise SystemExit(f"{name} did not send a valid call.")
        cells = [
            f"{sum(f'/{mistake}/' in path for path in paths)} sent"
            for mistake in ("wrong-enum", "misspelt", "twice")
        ]
        cells += [f"{size:,} B" if size else "" for size in map(int, printed.split())]
        rows.append(f"| {name} | {' | '.join(cells)} |")
    yield "\n".join(rows)
