from benchmarks.faults import fault_run


def test_a_small_run_meets_every_fault_and_nothing_goes_wrong(ledger, request):
    postgres = request.getfixturevalue("postgres") if ledger.is_postgres else None
    figures = fault_run(writes=56, seed=1, pairs=2, postgres=postgres)
    assert not any(figures["violations"].values()), figures["examples"]
    assert figures["effects"] == figures["allowed"]
    assert all(figures["faults met"].values())
    assert all(figures["events"].values())
    assert figures["events"].keys() >= {
        "workers killed",
        "stopped between claim and send",
        "ledger locked",
        *(("ledger crashed", "ledger silent") if postgres else ()),
    }
