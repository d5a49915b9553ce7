"""Subjects that stay alive and take short turns, so that all meet the same machine."""

import statistics
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from benchmarks.measuring import Cost, Program, finish
from benchmarks.subjects.timing import REPORT, WARM_UP

_BLOCK = 50


class Player:
    """A running subject, which makes calls when it is told to."""

    def __init__(self, program: Program) -> None:
        self.process = program.start()
        self.cpu = 0.0  # since it started

    def turn(self, calls: int = 1) -> float:
        """The wall time of that many calls."""
        assert self.process.stdin and self.process.stdout
        print(calls, file=self.process.stdin, flush=True)
        others = ""
        for line in self.process.stdout:
            if line.startswith(REPORT):
                wall, self.cpu = map(float, line.split()[1:])
                return wall
            others += line
        raise SystemExit(f"A measured program failed:\n{others}")

    def release(self) -> None:
        """No more turns: the subject goes on by itself."""
        print(file=self.process.stdin, flush=True)


@contextmanager
def playing(programs: Mapping[str, Program]) -> Iterator[dict[str, Player]]:
    with ExitStack() as stack:
        players = {name: Player(program) for name, program in programs.items()}
        for player in players.values():
            stack.enter_context(player.process)
        yield players


def alternate(players: Mapping[str, Player], calls: int, block: int = _BLOCK) -> None:
    for made in range(0, calls, block):
        for player in players.values():
            player.turn(min(block, calls - made))


def per_call(
    programs: Mapping[str, Program], rounds: int, calls: int, warm_up: int = WARM_UP
) -> dict[str, list[Cost]]:
    """A round is a new process for each subject. All of its calls count, since some
    work, such as the trail or a checkpoint, falls in few turns.
    """
    costs: dict[str, list[Cost]] = {name: [] for name in programs}
    for _ in range(rounds):
        with playing(programs) as players:
            alternate(players, warm_up, block=warm_up)
            warm = {name: player.cpu for name, player in players.items()}
            alternate(players, calls, block=max(1, min(_BLOCK, calls // 10)))
            for name, player in players.items():
                cpu, cost = finish(player.process)
                each = (float(cpu) - warm[name]) / calls
                costs[name].append(Cost(each, cost.megabytes))
    return costs


def median_walls(players: Mapping[str, Player], calls: int) -> dict[str, float]:
    walls = [[player.turn() for player in players.values()] for _ in range(calls)]
    medians = map(statistics.median, zip(*walls, strict=True))
    return dict(zip(players, medians, strict=True))
