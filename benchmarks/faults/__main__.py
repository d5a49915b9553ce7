import argparse
import json
import shutil
from contextlib import ExitStack

from benchmarks.faults import fault_run
from tests.support.postgres_server import PostgresServer


def main() -> int:
    parser = argparse.ArgumentParser(description="Make writes while everything fails.")
    parser.add_argument("--ledger", choices=("sqlite", "postgres"), default="sqlite")
    parser.add_argument("--writes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pairs", type=int, default=4, help="of worker processes")
    options = parser.parse_args()
    with ExitStack() as stack:
        postgres = None
        if options.ledger == "postgres":
            if (initdb := shutil.which("initdb")) is None:
                parser.error("PostgreSQL's initdb is not on PATH")
            postgres = stack.enter_context(PostgresServer(initdb))
        figures = fault_run(options.writes, options.seed, options.pairs, postgres)
    print(json.dumps(figures, indent=2))
    return 1 if any(figures["violations"].values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
