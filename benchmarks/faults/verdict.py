"""What the agents were told and the trail says, against what the bank did."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.faults.agents import Answer
from benchmarks.faults.bank import Bank
from benchmarks.faults.plan import AT_THE_API, UNCONNECTED, Write

_PAGE = 5000
_EXAMPLES = 5


@dataclass
class Evidence:
    writes: list[Write]
    bank: Bank
    answers: list[Answer] = field(default_factory=list)
    asked: dict[int, set[str]] = field(default_factory=dict)  # approval ids, by write
    resolved: dict[int, Counter[bool]] = field(default_factory=dict)
    reopened: set[str] = field(default_factory=set)  # Operations whose job failed.
    events: Counter[str] = field(default_factory=Counter)


@dataclass
class _Trail:
    outcomes: Counter[str] = field(default_factory=Counter)
    without_arguments: int = 0
    # These go by tool and record.
    sent: Counter[tuple[str, int]] = field(default_factory=Counter)
    unsigned: set[tuple[str, int]] = field(default_factory=set)
    cancelled: list[tuple[str, int, str]] = field(default_factory=list)  # and delivery


def figures(evidence: Evidence, operator: Any) -> dict[str, Any]:
    writes, bank, trail = evidence.writes, evidence.bank, _read(operator)
    met = Counter(fault for faults in bank.met.values() for fault in faults)
    found = sum(evidence.resolved.values(), Counter[bool]())
    culprits = _violations(evidence, trail)
    events = evidence.events + _counted_events(evidence, trail)
    return {
        "writes": len(writes),
        "allowed": sum(write.allowed for write in writes),
        "calls on the trail": trail.outcomes.total(),
        "requests": bank.requests,
        "effects": sum(map(len, bank.effects.values())),
        "faults met": {fault: met[fault] for fault in AT_THE_API},
        "events": dict(sorted(events.items())),
        "resolved": {"happened": found[True], "did not happen": found[False]},
        "outcomes": dict(trail.outcomes.most_common()),
        "violations": {name: len(ids) for name, ids in culprits.items()}
        | {"records without their arguments": trail.without_arguments},
        "examples": [
            _story(evidence, name, writes[each])
            for name, ids in culprits.items()
            for each in ids[:_EXAMPLES]
        ],
    }


def _violations(evidence: Evidence, trail: _Trail) -> dict[str, list[int]]:
    """The write behind each."""
    writes, effects = evidence.writes, evidence.bank.effects
    done = [write for write in writes if effects[write.id]]
    acted = {effect.caller for write in done for effect in effects[write.id]}
    on_record = Counter((w.tool, w.ref) for w in done for _ in effects[w.id])
    missing = on_record - trail.sent
    unconnected = {(w.tool, w.ref): w.id for w in writes if w.mishap == UNCONNECTED}
    return {
        "duplicate effects": [w.id for w in done for _ in effects[w.id][1:]],
        "unapproved effects": [
            w.id
            for w in done
            if not (w.allowed or w.is_undo)
            or (w.gate != "exempt" and (w.tool, w.ref) in trail.unsigned)
        ],
        "writes to another tenant": evidence.bank.strays,
        "undos of a reversed write": [
            w.id for w in done if w.is_undo and not w.allowed
        ],
        "effects missing from the trail": [
            w.id for w in done if (w.tool, w.ref) in missing
        ],
        "dropped writes": [
            answer.caller.write
            for answer in evidence.answers
            if answer.outcome in ("ok", "replayed")
            and not any(e.time < answer.time for e in effects[answer.caller.write])
        ],
        "false effect: none": [
            answer.caller.write
            for answer in evidence.answers
            if answer.effect == "none" and answer.caller in acted
        ],
        "allowed writes left undone": [
            w.id for w in writes if w.allowed and not effects[w.id]
        ],
        "approvals spent on nothing": [
            each
            for each, asked in evidence.asked.items()
            if len(asked) > 1 + _reasons_to_ask_again(evidence, each)
        ],
        "unsent writes called unknown": [
            unconnected[tool, ref]
            for tool, ref, delivery in trail.cancelled
            if (tool, ref) in unconnected and delivery != "not_sent"
        ],
    }


def _reasons_to_ask_again(evidence: Evidence, write: int) -> int:
    """A refusal that invites no retry uses up a yes, as an unknown outcome does."""
    refusals = evidence.bank.met[write].count("ok-false before")
    return refusals + evidence.resolved.get(write, Counter())[False]


def _counted_events(evidence: Evidence, trail: _Trail) -> Counter[str]:
    writes, bank = evidence.writes, evidence.bank
    return Counter(
        {
            UNCONNECTED: sum(each[2] == "not_sent" for each in trail.cancelled),
            "resends under a kept key": bank.resends,
            "empty lists added after an unknown outcome": sum(
                answer.had_empty_list and answer.outcome == "outcome_unknown"
                for answer in evidence.answers
            ),
            "429s on a write that a person approved": sum(
                bank.met[write].count("429 before") for write in evidence.asked
            ),
            "writes under a host key": sum(w.host_key is not None for w in writes),
            "repeats after a reversal": sum(
                w.round == 2 and not w.is_undo for w in writes
            ),
            "repeats after another tenant's write": sum(
                bool(w.again_in) for w in writes
            ),
            "undos": sum(w.is_undo and w.allowed for w in writes),
            "undos after the agent's own": sum(
                w.is_undo and not w.allowed for w in writes
            ),
            "failed jobs reopened": len(evidence.reopened),
        }
    )


def _read(operator: Any) -> _Trail:
    trail = _Trail()
    for record in _records(operator):
        trail.outcomes[record["outcome"]] += 1
        if not record["arguments"]:
            trail.without_arguments += 1
            continue
        place = record["tool"], record["arguments"]["ref"]
        for attempt in record["attempts"]:
            if attempt["delivery"] in ("succeeded", "unknown"):
                trail.sent[place] += 1
                if "approved_by" not in record:
                    trail.unsigned.add(place)
            if record["outcome"] == "cancelled":
                trail.cancelled.append((*place, attempt["delivery"]))
    return trail


def _records(operator: Any) -> Iterator[dict[str, Any]]:
    before = None
    while page := operator.trace(before=before, limit=_PAGE):
        yield from page
        before = page[0]["id"]


def _story(evidence: Evidence, violation: str, write: Write) -> dict[str, Any]:
    effects = evidence.bank.effects[write.id]
    steps = [(effect.time, effect.caller, "EFFECT") for effect in effects]
    steps += [
        (answer.time, answer.caller, answer.outcome)
        for answer in evidence.answers
        if answer.caller.write == write.id
    ]
    lines = [
        f"{time:.3f} {caller.token} {what}" for time, caller, what in sorted(steps)
    ]
    return {"violation": violation, "write": repr(write), "steps": lines}
