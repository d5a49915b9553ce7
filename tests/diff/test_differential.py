"""Whatever lets the agent do or see more, when it is run, is a permission."""

import random

import pytest

from tests.diff import differential
from tests.diff.differential import Runner, Trial, overlay_of, random_script, with_edit
from tests.diff.overlay_edits import ROOT_CHOICES, SUBJECTS
from tests.support import needs
from tests.support.released import COMMITS, is_in_history
from toolcharter.overlay import inputs, model, outputs, rules, settings, writes

# The last release called each of these harmless.
ONCE_MISSED = [
    ("budget", "tools/pay/success", "response.status == 'done'"),
    ("undo", "tools/pay/reversible", {"by": "refund"}),
    ("prepare", "tools/quote/inputs/bonus/maximum", None),
    ("approval", "tools/pay/inputs/amount/sensitive", True),
    ("content", "tools/upload/inputs/content/encode", None),
    ("budget", "package", "store"),
]
# These decide where files lie, or only feed keys that are edited, such as the spec.
NOT_EDITED = {
    *("out", "project", "runtime_requirement", "integrations", "allow_remote_refs"),
    *("max_tools", "patches", "server_variables", "phrases"),
}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("differential"))


def test_random_edits_that_widen_are_permissions(runner):
    trials = list(differential.until(80, differential.trials(runner, 1, longest=4)))
    widened = [trial for trial in trials if trial.widening]
    assert [(t.edits, t.widening) for t in widened if not t.permissions] == []
    assert len(widened) >= 10
    assert sum(not trial.permissions for trial in trials) >= 5


@pytest.fixture(scope="module")
def once_missed(runner):
    found = []
    for subject, path, value in ONCE_MISSED:
        overlay = overlay_of(SUBJECTS[subject], edition=2)
        if subject == "approval":  # The release did not know `let`.
            overlay = with_edit(overlay, "tools/pay/approval/unless", None)
            overlay = with_edit(overlay, "tools/pay/let", None)
        old, new = map(runner.contracts, (overlay, with_edit(overlay, path, value)))
        scripts = (
            random_script(random.Random(n), [*overlay["tools"]]) for n in range(60)
        )
        widenings = (runner.widening(old, new, script) for script in scripts)
        found.append(
            Trial({path: value}, old, new, next(filter(None, widenings), None))
        )
    return found


def test_random_calls_expose_the_edits_that_were_once_missed(once_missed):
    for trial in once_missed:
        assert trial.widening, trial.edits
        assert trial.permissions, trial.edits


def test_the_released_judges_would_fail_this_test(once_missed, runner, tmp_path):
    if not is_in_history(COMMITS[2]):
        needs.missing(f"the commit {COMMITS[2]} is not in this clone's history")
    raised = with_edit(
        overlay_of(SUBJECTS["budget"], 2), "tools/pay/limit/maximum", 3000
    )
    pairs = [(trial.old, trial.new) for trial in once_missed]
    pairs.append((once_missed[0].old, runner.contracts(raised)))
    assert differential.flagged_by_release(pairs, tmp_path) == [False] * 6 + [True]


def test_the_same_contracts_never_seem_to_widen(runner):
    for subject in SUBJECTS.values():
        contracts = runner.contracts(overlay_of(subject))
        script = random_script(random.Random(2), [*subject.tools])
        assert runner.widening(contracts, contracts, script) is None


def keys_in(value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key.split("/")
            yield from keys_in(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from keys_in(inner)


def test_every_key_of_the_overlay_is_in_the_edits():
    sections = [
        *(settings.Root, model.Tool, inputs.InputRule),
        *(rules.Lookup, rules.Rule, rules.After, rules.Limit),
        *(
            writes.ReversibleBy,
            writes.ApprovalPolicy,
            writes.Confirmation,
            writes.Idempotency,
        ),
        *(outputs.OutputField, outputs.Paging, outputs.DeclaredError),
    ]
    keys = {
        field.alias or name
        for section in sections
        for name, field in section.model_fields.items()
    }
    # test_rules.py tries JSON Schema's keywords against a validator.
    keys -= inputs.Constraints.fields_by_key().keys()
    edited = {*keys_in([ROOT_CHOICES, *SUBJECTS.values()]), "tools"}
    assert keys - edited == NOT_EDITED
