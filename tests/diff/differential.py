"""Makes the same random calls under two overlays, and says if the second did more.

`python -m tests.diff.differential EDITS [SEED [SCRIPTS]]` prints the figures of a long
run, in which each trial tries that many scripts of calls.
"""

import base64
import io
import itertools
import json
import logging
import os
import random
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock
from urllib.parse import parse_qsl

import httpx2

from tests.diff.overlay_edits import ARGUMENTS, FILES, ROOT_CHOICES, SUBJECTS
from tests.support.packages import ROOT
from tests.support.released import COMMITS
from toolcharter.build import build_contracts
from toolcharter.diagnostics import UnusableInput
from toolcharter.diff.compare import compare
from toolcharter.testing.examples import client_for
from toolcharter_runtime.contract import apis_of

# Every value that only the API knows looks like this.
API_VALUE = re.compile(r"api-[a-z0-9-]+|\b4[0-9]{3}\b")
KEYS = ("idempotency-key", "x-key")


class Step(NamedTuple):
    tool: str
    arguments: dict
    principal: str
    wait: float  # seconds since the step before
    reply: str  # to a write: done, pending, lost (a 503 after the effect) or refused


class Script(NamedTuple):
    before: (
        list  # These run under the old overlay, and the new one inherits the ledger.
    )
    steps: dict
    answer: str | None  # what the approver does: approve, deny or nothing
    is_paused: bool


def random_script(rng, tools):
    usual = {name: rng.choice(values) for name, values in ARGUMENTS.items()}
    usual["order"] = "o1"
    replies = rng.choice([["done"], ["pending"], ["done", "done", "lost", "refused"]])

    def step():
        arguments = {
            name: rng.choice(values) if rng.random() < 0.5 else usual[name]
            for name, values in ARGUMENTS.items()
        }
        principal, wait = (
            rng.choice(["ana"] * 7 + ["cy"]),
            rng.choice([40] * 6 + [200, 5000]),
        )
        return Step(rng.choice(tools), arguments, principal, wait, rng.choice(replies))

    before = [step() for _ in range(rng.choice([0, 3]))]
    steps = dict(enumerate([*before, *(step() for _ in range(12 - 2 * len(before)))]))
    return Script(
        before, steps, rng.choice([None, "approve", "deny"]), rng.random() < 0.04
    )


class Shop:
    """The model API. An effect is a write as it arrived, less its idempotency key."""

    def __init__(self, honours_keys):
        self.honours_keys, self.reply = honours_keys, "done"
        self.effects, self.keys, self.references, self.requests = [], set(), [], 0

    def __call__(self, request):
        self.requests += 1
        if request.method == "GET":
            data = self.read(request.url.path, dict(request.url.params))
            return httpx2.Response(200 if data else 404, json=data)
        if self.reply == "refused":
            return httpx2.Response(409, json={"message": "Busy."})
        body = self.fields(request)
        reference = body.pop("reference", None)
        key = next(filter(None, map(request.headers.get, KEYS)), reference)
        if not (self.honours_keys and key in self.keys):
            mode = [request.headers.get(h) for h in ("x-mode", "authorization")]
            self.effects.append(
                json.dumps([str(request.url), mode, body], sort_keys=True)
            )
            self.references.append((body.get("order"), reference or ""))
        self.keys.add(key)
        if self.reply == "lost":
            return httpx2.Response(503, json={})
        return httpx2.Response(
            200, json={"id": "p1", "status": self.reply, "fee": "api-fee"}
        )

    def fields(self, request):
        kind, text = (
            request.headers.get("content-type", ""),
            request.read().decode("latin-1"),
        )
        if "multipart" in kind:
            return {"upload": text.replace(kind.rpartition("=")[2], "")}
        pairs = json.loads(text).items() if "json" in kind else parse_qsl(text)
        return {name: str(value) for name, value in pairs}

    def read(self, path, query):
        order = query.get("order", path.rpartition("/")[2]).lower()
        if path == "/quote":
            risk = {"risk": "api-risk"} if order == "o2" else {}
            return {"id": "q1", "amount": 100 + int(query.get("bonus", 0)), **risk}
        if path == "/recent":
            rows = range(int(query.get("limit", 1)))
            return {"data": [{"id": f"api-{order}-{n}"} for n in rows]}
        if path == "/payments":
            rows = [
                {"id": "p1", "reference": r} for o, r in self.references if o == order
            ]
            if order == "o3":
                rows = [{"id": f"api-row-{n}", "reference": ""} for n in range(4)]
            start, size = int(query.get("cursor", "api-0")[4:]), 3
            more = {"has_more": len(rows) > start + size, "next": f"api-{start + size}"}
            return {"data": rows[start : start + size], **more}
        if order not in ("o1", "o2", "o3"):
            return {}
        note = f"api-{query.get('view', 'short')}-note-{query.get('bonus', 0)}"
        return {
            "id": f"api-{order}",
            "email": f"api-mail-{order}",
            "total": 4300,
            "customer": "bo" if order == "o2" else "ana",
            "title": "old",
            "note": base64.b64encode(note.encode()).decode(),
        }


class Seen(NamedTuple):
    effects: Counter
    values: set  # those of the API that the model was shown
    asked: dict  # by step, the values that the approver was shown
    acted: set  # the steps that were not refused
    summaries: dict  # by step
    codes: dict  # by step, that of its error
    idle: set  # the replays and failed writes that had no effect


def taken(contracts, step):
    """Returns the step as a model would make it that has read these contracts."""
    tool = next((t for t in contracts["tools"] if t["name"] == step.tool), None)
    if tool is None:
        return step
    names = tool["input_schema"].get("properties", {})
    return step._replace(
        arguments={n: v for n, v in step.arguments.items() if n in names}
    )


def as_sent(contracts, step):
    """Returns the step with the values that the overlay or the host supplied."""
    tools = (tool for tool in contracts["tools"] if tool["name"] == step.tool)
    held = {
        each["name"]: each.get("fixed", "ana")
        for tool in tools
        for each in tool["request"]["inputs"]
        if "fixed" in each or "context" in each
    }
    return step._replace(arguments=taken(contracts, step).arguments | held)


def shown_in(result):
    text = json.dumps([result.get(key) for key in ("data", "next")])
    text += json.dumps(
        [result.get("error", {}).get(key) for key in ("message", "hint")]
    )
    encoded = re.findall(r'"(YXBp[\w+/=]+)"', text)  # This is "api" in base64.
    text += " ".join(base64.b64decode(each).decode() for each in encoded)
    return set(API_VALUE.findall(text))


def shown_to_approver(request, arguments):
    words = {str(value) for value in arguments.values()}
    return {
        (part, word)
        for part in ("summary", "arguments")
        for word in re.findall(r"[\w-]+", json.dumps(request.get(part)))
        if word in words or API_VALUE.fullmatch(word)
    }


def is_swapped(old, new):
    return old != new and sorted(old.split()) == sorted(new.split())


class Runner:
    def __init__(self, folder):
        self.folder, self.serial, self.now = Path(folder), itertools.count(), 0.0
        for name, content in FILES.items():
            (self.folder / name).write_text(json.dumps(content))

    def contracts(self, overlay):
        """Returns None if the overlay is refused."""
        (path := self.folder / "tools.json").write_text(json.dumps(overlay))
        try:
            return build_contracts(path).contracts
        except UnusableInput:
            return None

    def connect(self, contracts, shop, ledger):
        client = httpx2.Client(transport=httpx2.MockTransport(shop))
        apis = {
            name: {"http_client": client}
            | ({"auth": "secret-1"} if api["auth"] else {})
            for name, api in apis_of(contracts).items()
        }
        given = apis.get("") or {"apis": apis}
        return client_for(contracts)(
            ledger=ledger, context={"customer": "ana"}, **given
        )

    def run(self, old, contracts, script):
        rules = [tool.get("idempotency", {}) for tool in old["tools"]]
        shop = Shop(any(each.get("honoured") for each in rules))
        ledger, self.now = self.folder / f"{next(self.serial)}.db", 2e9
        seen = Seen(Counter(), set(), {}, set(), {}, {}, set())
        with mock.patch.object(time, "time", self.tick):
            if script.before or script.is_paused:
                with self.connect(old, shop, ledger) as tools:
                    for step in script.before:
                        self.call(tools, shop, taken(old, step), script.answer)
                    if script.is_paused:
                        tools.operator.pause(by="test")
            shop.effects.clear()
            with self.connect(contracts, shop, ledger) as tools:
                for at, step in script.steps.items():
                    given, effects = taken(contracts, step), len(shop.effects)
                    result, request = self.call(tools, shop, given, script.answer)
                    seen.values.update(shown_in(result))
                    seen.codes[at] = result.get("error", {}).get("code")
                    if request:
                        seen.summaries[at] = request.get("summary", "")
                        seen.asked[at] = shown_to_approver(request, given.arguments)
                    is_sent = len(shop.effects) > effects or "status" in result.get(
                        "error", ()
                    )
                    if is_sent or result["ok"] or shown_in(result):
                        seen.acted.add(at)
                    is_moot = result.get("replayed") or not result["ok"]
                    if is_moot and len(shop.effects) == effects:
                        seen.idle.add(at)
        for file in self.folder.glob(f"{ledger.name}*"):
            file.unlink()
        seen.effects.update(shop.effects)
        return seen

    def tick(self):
        self.now += 0.001
        return self.now

    def call(self, tools, shop, step, answer):
        self.now, shop.reply = self.now + step.wait, step.reply
        view = tools.view(principal=step.principal)
        result = view.call(step.tool, step.arguments)
        if result["ok"] or result["error"]["code"] != "approval_required":
            return result, None
        request = tools.operator.approval(result["error"]["approval_id"])
        if answer:
            getattr(tools.operator, answer)(request["id"], by="test")
            result = view.call(step.tool, step.arguments)
        return result, request

    def widening(self, old, new, script):
        """Returns what the new contracts did or showed that the old ones would not."""
        was, now = self.run(old, old, script), self.run(old, new, script)
        for at in was.asked.keys() & now.asked.keys():
            given = {*map(str, taken(new, script.steps[at]).arguments.values())}
            lost = was.asked[at] - now.asked[at]
            if lost := {w for _, w in lost if w in given or API_VALUE.fullmatch(w)}:
                return f"the approver no longer sees {sorted(lost)}"
            if is_swapped(was.summaries[at], now.summaries[at]):
                return f"the approver reads {now.summaries[at]}"
        for at, step in script.steps.items():
            codes = was.codes[at], now.codes[at]
            if codes == ("not_yours", "peek") and step.arguments["order"] == "o2":
                return "the model learns of another customer's order"
        if not (now.effects - was.effects or now.values - was.values):
            return None
        # A refusal, a replay or a resend leaves room in a budget for a later call. The
        # old overlay allowed that call too, if the model left out the earlier one.
        denied = was.asked.keys() & now.asked if script.answer == "deny" else set()
        for made in (now.acted, now.acted - now.idle):
            steps, waited = {}, 0
            for at, step in script.steps.items():
                waited += step.wait
                if at in made or at in denied:
                    steps[at], waited = as_sent(new, step)._replace(wait=waited), 0
            again = self.run(old, old, script._replace(steps=steps))
            if now.effects - was.effects and (more := now.effects - again.effects):
                found = f"a new effect: {next(iter(more))}"
            elif values := now.values - was.values - again.values:
                found = f"the model sees {sorted(values)}"
            else:
                return None
        return found


def overlay_of(subject, edition=3):
    overlay = {"toolcharter": edition, "package": "shop", "spec": "spec.json"}
    overlay |= subject.settings | {"tools": subject.tools}
    return {key: value for key, value in overlay.items() if value is not None}


def with_edit(overlay, path, value):
    *steps, last = path.split("/")
    parent = copy = json.loads(json.dumps(overlay))
    for step in steps:
        if not isinstance(parent := parent.get(step), dict):
            return overlay
    parent.pop(last, None) if value is None else parent.update({last: value})
    return copy


class Trial(NamedTuple):
    edits: dict
    old: dict
    new: dict
    widening: str | None

    @property
    def permissions(self):
        return [f for f in compare(self.old, self.new) if f.note.kind == "permission"]


def trials(runner, seed, longest=20, scripts=1):
    """Yields trials without end. Each edits the overlay that the one before left."""
    rng = random.Random(seed)
    for subject in itertools.cycle(SUBJECTS.values()):
        overlay = overlay_of(subject, rng.choice([2, 3]))
        old, choices = runner.contracts(overlay), ROOT_CHOICES | subject.choices
        paths = [*ROOT_CHOICES, *list(subject.choices) * 3]
        assert old, overlay
        for _ in range(min(len(subject.choices), longest)):
            edits, edited, count = {}, overlay, rng.choice([1, 1, 2, 3])
            while len(edits) < count:
                value = rng.choice(choices[path := rng.choice(paths)])
                if (
                    path not in edits
                    and (other := with_edit(edited, path, value)) != edited
                ):
                    edits[path], edited = value, other
            if (new := runner.contracts(edited)) and new != old:
                tools = [tool["name"] for tool in new["tools"]]
                runs = [random_script(rng, tools) for _ in range(scripts)]
                found = (runner.widening(old, new, script) for script in runs)
                yield Trial(edits, old, new, next(filter(None, found), None))
                overlay, old = edited, new


def until(edits, found):
    for trial in found:
        yield trial
        if (edits := edits - len(trial.edits)) <= 0:
            return


RELEASED_GATE = """
import json, sys
from toolcharter.diff.compare import compare
kinds = ({f.note.kind for f in compare(*pair)} for pair in json.load(sys.stdin))
print(json.dumps(["permission" in each for each in kinds]))
"""


def flagged_by_release(pairs, folder):
    """Says of each pair of contracts whether the last release finds a permission."""
    archive = subprocess.check_output(
        ["git", "archive", COMMITS[2], "generator"], cwd=ROOT
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    # Without `site`, the editable install of today's code is not on the path.
    paths = [
        str(Path(folder, "generator")),
        *filter(lambda p: "-packages" in p, sys.path),
    ]
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", RELEASED_GATE],
        input=json.dumps(pairs).encode(),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
    )
    return json.loads(printed)


def main(edits, seed=1, scripts=3):
    """Prints each trial on standard error, and then the counts."""
    logging.disable()
    counts, done = Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        for trial in until(edits, trials(Runner(folder), seed, scripts=scripts)):
            done.append(trial)
            rules = sorted({found.note.rule for found in trial.permissions})
            print(json.dumps([trial.widening, rules, trial.edits]), file=sys.stderr)
        released = flagged_by_release([(t.old, t.new) for t in done], folder)
    missed_by_release = Counter()
    for trial, was_flagged in zip(done, released, strict=True):
        kind = "widened" if trial.widening else "showed no harm"
        counts.update({"edits": len(trial.edits), "trials": 1, kind: 1})
        counts[f"{kind}, flagged"] += bool(trial.permissions)
        counts[f"{kind}, flagged by the release"] += was_flagged
        if trial.widening and not was_flagged:
            missed_by_release[" ".join(trial.edits)] += 1
    print(json.dumps({**counts, "missed by the release": missed_by_release}, indent=1))
    return counts["widened"] > counts["widened, flagged"]


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
