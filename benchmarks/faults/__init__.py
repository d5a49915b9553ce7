"""Do writes stay safe, and results true, when everything fails?

    python -m benchmarks.faults --ledger sqlite --writes 20000 --seed 1

The seed fixes the planned faults; the operating system decides the races.
"""

from benchmarks.faults.run import fault_run

__all__ = ["fault_run"]
