"""The airline's overlay enforces its policy: on recorded writes, and on others."""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import airline, needs
from tests.support.packages import import_package, toolcharter

CABINS = ["basic_economy", "economy", "business"]
FREE_BAGS = {"regular": [0, 1, 2], "silver": [1, 2, 3], "gold": [2, 3, 3]}
METHODS = ["credit_card_1", "credit_card_2", "certificate_1", "certificate_2"]
METHODS += [f"gift_card_{n}" for n in range(4)]
BOOKED = [
    "2024-05-14T15:00:00Z",
    "2024-05-14T14:59:59Z",
    "2024-05-14T15:00:00",
    "2024-05-14T14:59:59.5",
    "2024-05-14T10:00:00-05:00",
    "2024-05-14T16:00:00+02:00",
    "2024-05-01T00:00:00Z",
]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    out = tmp_path_factory.mktemp("airline")
    result = toolcharter("generate", airline.OVERLAY, "--out", out, "--strict")
    assert result.exit_code == 0, result.output
    return import_package(out / "airline_tools")


def outcomes_of(package, cases):
    with airline.airline_api(cases) as (url, writes):
        outcomes = airline.replay(package.Tools, cases, url)
    for number, (case, outcome) in enumerate(zip(cases, outcomes, strict=True)):
        assert outcome in (case["breaks"] or ["ok"]), case
        assert writes[number] == (outcome == "ok"), case
    return Counter(outcomes)


def test_the_recorded_writes(package):
    file = airline.recorded_file(Path(os.environ.get("TOOLCHARTER_SPECS", "specs")))
    if not file.exists():
        needs.missing(f"set {airline.WHERE} to the file of recorded writes")
    outcomes = outcomes_of(package, airline.read_cases(file))
    assert (outcomes["ok"], outcomes.total()) == (114, 176)


def test_random_writes_are_judged_as_the_policy_in_python_judges_them(package):
    cases = [random_case(random.Random(seed)) for seed in range(250)]
    assert len(outcomes_of(package, cases)) == 12  # ok, and each of the eleven rules


def test_a_flight_that_the_api_lacks_stops_only_what_depends_on_it(package):
    trip = random_case(random.Random(0))["api"]["/reservations/R0"]
    trip |= {"user_id": "ana", "cabin": "business"}
    user = {"payment_methods": {"card": {"source": "credit_card"}}}
    api = {"/reservations/R0": trip, "/users/ana": user}
    upgrade = {"cabin": "economy", "payment_id": "card", "flights": trip["flights"]}
    calls = [
        ("cancel_reservation", {}, ["not_found"]),
        ("update_reservation_flights", upgrade, []),
        (
            "update_reservation_flights",
            upgrade | {"flights": [leg("AB", 9)]},
            ["route"],
        ),
    ]
    cases = [
        {"tool": tool, "arguments": {"reservation_id": "R0"} | more, "breaks": breaks}
        | {"user_id": "ana", "api": api}
        for tool, more, breaks in calls
    ]
    assert outcomes_of(package, cases).total() == 3


def leg(route, day=0):
    return {"flight_number": route, "date": f"2024-05-2{day}"}


def random_case(rng):
    routes = ["AB", "BA", "AC", "CB"]
    statuses = ["available"] * 3 + ["delayed", "cancelled", "flying", "landed"]
    api = {
        f"/flights/{route}/{leg(route, day)['date']}": leg(route, day)
        | {"origin": route[0], "destination": route[1], "status": rng.choice(statuses)}
        for route in routes
        for day in (0, 1)
    }

    def legs(least):
        count = rng.randint(least, 3)
        return [leg(rng.choice(routes), rng.randrange(2)) for _ in range(count)]

    def people(most):
        person = {"first_name": "A", "last_name": "B", "dob": "1990-01-01"}
        return [person] * rng.randint(1, most)

    def trip():
        return {
            "user_id": rng.choice(["ana"] * 9 + ["bo"]),
            "origin": "A",
            "destination": "B",
            "flight_type": rng.choice(["one_way", "round_trip"]),
            "cabin": rng.choice(CABINS),
            "flights": legs(1),
            "passengers": people(2),
            "total_baggages": rng.randrange(4),
            "nonfree_baggages": rng.randrange(2),
            "insurance": rng.choice(["no", "no", "no", "yes"]),
        }

    trips = {f"R{n}": trip() | {"created_at": rng.choice(BOOKED)} for n in (0, 1)}
    api |= {f"/reservations/{name}": each for name, each in trips.items()}
    api["/users/ana"] = {
        "membership": rng.choice(["regular", *FREE_BAGS]),
        "payment_methods": {m: {"id": m, "source": m[:-2]} for m in METHODS},
        "reservations": [name for name, t in trips.items() if t["user_id"] == "ana"],
    }
    methods, own = [*METHODS, "credit_card_of_bo"], trips["R0"]["flights"]
    paid = [{"payment_id": m, "amount": 1} for m in rng.choices(methods, k=5)]
    which = {"reservation_id": "R0"}
    paying = which | {"payment_id": rng.choice(methods)}
    bags = {"total_baggages": rng.randrange(5), "nonfree_baggages": rng.randrange(2)}
    flights = rng.choice([legs(0), legs(0), own, own[::-1], own + own[:1]])
    calls = {
        "book_reservation": trip()
        | {"passengers": people(6), "payment_methods": paid[: rng.randint(1, 5)]},
        "cancel_reservation": which,
        "update_reservation_flights": paying
        | {"cabin": rng.choice(CABINS), "flights": flights},
        "update_reservation_baggages": paying | bags,
        "update_reservation_passengers": which | {"passengers": people(2)},
        "send_certificate": {"user_id": "ana", "amount": rng.choice([50, 100, 200])},
    }
    tool = rng.choice([*calls, "cancel_reservation", "update_reservation_flights"])
    held = the_policy(tool, calls[tool], api)
    return {"tool": tool, "arguments": calls[tool], "user_id": "ana", "api": api} | {
        "breaks": [rule for rule, holds in held.items() if not holds]
    }


def the_policy(tool, args, api):
    """Whether each rule that applies holds."""
    user = api["/users/ana"]
    trip = api.get(f"/reservations/{args.get('reservation_id')}", args)
    sources = {name: each["source"] for name, each in user["payment_methods"].items()}

    def flights(of):
        return [
            api["/flights/{flight_number}/{date}".format(**f)] for f in of["flights"]
        ]

    def statuses(of):
        return {flight["status"] for flight in flights(of)}

    def is_covered(of):
        return of["cabin"] == "business" or of["insurance"] == "yes"

    held = {"not_owner": trip["user_id"] == "ana"}
    if "payment_id" in args:
        held["payment"] = sources.get(args["payment_id"]) in (
            "credit_card",
            "gift_card",
        )
    if "total_baggages" in args:
        each = FREE_BAGS[user["membership"]][CABINS.index(trip["cabin"])]
        extra = args["total_baggages"] - each * len(trip["passengers"])
        held["bag_allowance"] = args["nonfree_baggages"] == max(0, extra)
        held["bags_removed"] = args["total_baggages"] >= trip["total_baggages"]
    if "passengers" in args:
        held["passengers"] = len(args["passengers"]) == len(trip["passengers"]) <= 5
    if tool == "book_reservation":
        used = Counter(sources.get(p["payment_id"]) for p in args["payment_methods"])
        held["payment_mix"] = used <= Counter(certificate=1, credit_card=1, gift_card=3)
    if tool == "cancel_reservation":
        booked = datetime.fromisoformat(trip["created_at"])
        age = airline.NOW - booked.replace(tzinfo=booked.tzinfo or UTC)
        held["flown"] = not statuses(trip) & {"flying", "landed"}
        held["not_cancellable"] = (
            age <= timedelta(hours=24)
            or "cancelled" in statuses(trip)
            or is_covered(trip)
        )
    if tool == "update_reservation_flights":
        same = Counter(map(str, args["flights"])) == Counter(map(str, trip["flights"]))
        new = flights(args)
        stops = [flight["destination"] for flight in new]
        end = "A" if trip["flight_type"] == "round_trip" else "B"
        held["basic_economy"] = same or trip["cabin"] != "basic_economy"
        held["route"] = same or (
            "B" in stops and new[0]["origin"] == "A" and stops[-1] == end
        )
    if tool == "send_certificate":
        held["compensation"] = any(
            (user["membership"] != "regular" or is_covered(own))
            and status in statuses(own)
            and args["amount"] == rate * len(own["passengers"])
            for own in (api[f"/reservations/{name}"] for name in user["reservations"])
            for status, rate in (("cancelled", 100), ("delayed", 50))
        )
    return held
