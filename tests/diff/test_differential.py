"""Whatever lets the agent do or see more, when it is run, is a permission."""

import json
import random

import pytest

from tests.diff import differential
from tests.diff.differential import Runner, Trial, overlay_of, random_script, with_edit
from tests.diff.overlay_edits import OF_ANA, PEEK, ROOT_CHOICES, SUBJECTS
from tests.support import needs
from tests.support.packages import ROOT
from tests.support.released import COMMITS, is_in_history

# The last release called each of these harmless.
ONCE_MISSED = [
    ("budget", "tools/pay/success", "response.status == 'done'"),
    ("undo", "tools/pay/reversible", {"by": "refund"}),
    ("prepare", "tools/quote/inputs/bonus/maximum", None),
    ("approval", "tools/pay/inputs/amount/sensitive", True),
    ("content", "tools/upload/inputs/content/encode", None),
    ("budget", "package", "store"),
    ("ownership", "tools/pay/rules", PEEK | OF_ANA),
    ("approval", "tools/pay/approval/summary", "Send {args.payee} to {args.amount}"),
    ("ranges", "tools/look/inputs/bonus/maximum", 50),
]
SCHEMA = json.loads((ROOT / "docs/overlay.schema.json").read_text(encoding="utf-8"))
# The keys that cannot change a contract, each with a value and the reason.
INERT = {
    "$schema": ("overlay.schema.json", "Only an editor reads it."),
    "out": ("build", "It says where the package is written."),
    "project": (True, "It adds files beside the package."),
    "runtime_requirement": ("toolcharter-runtime @ file:///w.whl", "It is for pip."),
    "integrations": (["console"], "It adds modules that serve the same contracts."),
    "allow_remote_refs": (True, "It decides only whether the spec can be read."),
    "max_tools": (5, "It decides only whether the overlay is refused."),
    "tools/pay/accept": ({"deny-list": "It is a test."}, "It silences a warning."),
}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("differential"))


def test_random_edits_that_widen_are_permissions(runner):
    trials = list(differential.until(130, differential.trials(runner, 1, longest=4)))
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
    assert differential.flagged_by_release(pairs, tmp_path) == [False] * 9 + [True]


def test_the_same_contracts_never_seem_to_widen(runner):
    for subject in SUBJECTS.values():
        contracts = runner.contracts(overlay_of(subject))
        script = random_script(random.Random(2), [*subject.tools])
        assert runner.widening(contracts, contracts, script) is None


def keys_in(value, schema=SCHEMA, name="root", path=()):
    """Yields each key in an overlay: its name in the schema, its path and its value."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        schema = SCHEMA["$defs"][name]
    for branch in schema.get("anyOf", ()):
        yield from keys_in(value, branch, name, path)
    if isinstance(value, list) and "items" in schema:
        for item in value:
            yield from keys_in(item, schema["items"], name, path)
    for key, inner in value.items() if isinstance(value, dict) else ():
        known = schema.get("properties", {}).get(key)
        if known is not None:
            yield named(name, key), (*path, key), json.dumps(inner)
        if isinstance(part := known or schema.get("additionalProperties"), dict):
            yield from keys_in(inner, part, name, (*path, key))


def named(section, key):
    """An input's items take the same constraints as the input does."""
    return f"{'InputRule' if section == 'Constraints' else section}.{key}"


def keys_edited(old, new):
    return {name for name, *_ in {*keys_in(old)} ^ {*keys_in(new)}}


def test_every_key_of_the_overlay_has_an_edit_that_changes_a_contract(runner):
    sections = {"root": SCHEMA, **SCHEMA["$defs"]}
    left = {
        named(name, key) for name in sections for key in sections[name]["properties"]
    }
    overlay = edited = overlay_of(SUBJECTS["budget"])
    for path, (value, _) in INERT.items():
        edited = with_edit(edited, path, value)
    assert runner.contracts(edited) == runner.contracts(overlay)
    left -= keys_edited(overlay, edited) - {"root.tools"}
    for subject in SUBJECTS.values():
        contracts = runner.contracts(overlay := overlay_of(subject))
        for path, values in (ROOT_CHOICES | subject.choices).items():
            for value in values:
                edited = with_edit(overlay, path, value)
                keys = left & keys_edited(overlay, edited)
                if keys and runner.contracts(edited) not in (None, contracts):
                    left -= keys
    assert left == set()
