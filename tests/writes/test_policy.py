"""However an API spells, pages or spoils the facts, guards judge as `policy.py` does.

The package never sends what the policy refuses, and sends what it allows when the facts
were all there. A case is one call of the write. For a longer search, set
TOOLCHARTER_CASES to their number, and TOOLCHARTER_SEED to any text.
"""

import asyncio
import itertools
import os
import random
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx2

from tests.support.packages import read_tool, write_tool
from tests.writes import policy
from tests.writes.bank import code
from tests.writes.conftest import Blocking, Ledger
from tests.writes.policy import Call, Order, Policy, Quote
from tests.writes.policy_api import MONEY, PAGING, SPOILED, UNCLEAR, URL, Shop, spec_of

CASES = int(os.environ.get("TOOLCHARTER_CASES", "400"))
SEED = os.environ.get("TOOLCHARTER_SEED", "1")
CENT = Decimal("0.01")
HISTORIES_PER_LEDGER = 100
# A short run has each paging style once, and a long run with each form of money.
FORMS = (
    list(itertools.product(MONEY, PAGING))
    if CASES > 2000
    else list(zip(itertools.cycle(MONEY), PAGING))
)


def compares_text(form):
    """Some authors forget `double()` and `timestamp()`."""
    return form[0] == "text" and len(form[1]) % 2 == 0


def tools_of(form):
    name, money = "_".join(form), MONEY[form[0]]
    number = money.number.format
    amount = number("args.amount")

    def constant(value):
        return (int if form[0] == "cents" else float)(money.spell(value))

    def reading(what, **keys):
        return {"operation": f"{name}_{what}", "with": {"order": "args.order"}} | keys

    small = f"{amount} <= {constant(policy.SMALL)}"
    in_time = "timestamp(sale.returned) <= timestamp(sale.deadline)"
    if compares_text(form):
        small = f"args.amount <= '{policy.SMALL}'"
        in_time = "sale.returned <= sale.deadline"
    each = number("each.amount")
    rules = {
        "not_yours": "sale.id == args.order && sale.customer == context.customer",
        "too_late": in_time,
        "held": "!holds.?data.orValue([]).exists(hold, hold.active)",
        "blocked": "prepared.data.lines.all(line, !line.blocked)",
        "over_quote": f"{amount} <= sum(prepared.data.lines.map(each, {each}))",
        "over_paid": f"{amount} <= left",
    }
    budget = {"total": amount, "per": "1d"}
    confirm = reading(
        "past", all_pages=True, happened="response.exists(r, r.key == key)"
    )
    quote = read_tool(operation=f"{name}_quote", level="prepare", max_items=3)
    refund = write_tool(
        operation=f"{name}_refund",
        lookups={
            "sale": reading("order"),
            "flags": reading("flags"),
            "holds": reading("holds"),
            "past": reading("past", all_pages=True),
        },
        let={"left": f"{number('sale.total')} - sum(past.map(each, {each}))"},
        rules={key: {"require": rule, "says": "No."} for key, rule in rules.items()},
        approval={"unless": f"{small} && size(flags) > 0", "summary": "{left}"},
        limit=[
            budget | {"maximum": constant(policy.MOST_PER_ORDER), "by": "args.order"},
            budget | {"maximum": constant(policy.MOST_UNATTENDED), "then": "ask"},
        ],
        lock="args.order",
        after={"tool": f"quote_{name}", "same": ["order"]},
        idempotency={"field": "key", "confirm": confirm, "absent_after": "5m"},
    )
    return {f"quote_{name}": quote, f"refund_{name}": refund}


class History:
    """One customer's calls, made of both the package and the policy."""

    def __init__(self, seed, form, clients, ledger, counts):
        self.chance = chance = random.Random(seed)
        self.form, self.ledger, self.counts = form, ledger, counts
        orders = {
            str(uuid.UUID(int=chance.getrandbits(128))): self.new_order(seed)
            for _ in range(2)
        }
        self.policy, self.shop = Policy(seed, orders), Shop(chance, form, orders)
        self.operator = clients[0].operator
        self.clients = [
            client.view(principal=seed, context={"customer": seed})
            for client in clients
        ]
        self.calls, self.operations = [], {}
        self.again = None  # A call that a person has answered is made again.
        self.log = [f"history {seed} {form}, pages of at most {self.shop.cap}"]

    def rarely(self, probability):
        return self.chance.random() < probability

    def some_money(self, most):
        return self.chance.randint(1, most * 100) * CENT

    def new_refund(self):
        number = self.chance.getrandbits(40)
        amount = self.chance.choice((Decimal("1.10"), self.some_money(20)))
        return {"id": f"re_{number}", "amount": amount, "key": "outside"}

    def new_order(self, customer):
        chance = self.chance
        refunds = [self.new_refund() for _ in range(chance.choice((0, 1, 2, 3, 4, 7)))]
        paid = sum(refund["amount"] for refund in refunds)
        deadline = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(
            seconds=chance.randrange(10**5)
        )
        early = chance.randrange(-20_000, 0) if self.rarely(0.06) else 0
        early = early or chance.choice((0, 10**6, *chance.sample(range(20_000), 2)))
        return Order(
            customer="another" if self.rarely(0.03) else customer,
            total=paid + self.some_money(chance.choice((60, 200, 400, 400))),
            returned=deadline - timedelta(seconds=early),
            deadline=deadline,
            risky=self.rarely(0.15),
            holds=[self.rarely(0.1) for _ in range(chance.choice((0, 0, 0, 0, 1, 2)))],
            refunds=refunds,
        )

    def call(self, tool, order, **arguments):
        spelt = self.chance.choice((order, order.upper(), order.title()))
        client = self.chance.choice(self.clients)
        result = client.call("_".join((tool, *self.form)), {"order": spelt} | arguments)
        shop = self.shop
        plan = (
            shop.spoiled and (str(shop.spoiled), shop.spoil),
            shop.write,
            shop.reply,
        )
        self.log.append(f"{tool} {spelt} {arguments} {plan} -> {result}"[:600])
        return result

    def check(self, holds, claim):
        assert holds, "\n".join([claim, *self.log])

    def spoil(self, probability, *routes):
        route = self.chance.choice(routes)
        read = self.chance.randint(1, 4) if route == "past" else 1
        plan = (route, read, self.chance.choice(list(SPOILED)))
        return plan if self.rarely(probability) else None

    def quote(self, order):
        count = 150 if self.rarely(0.02) else self.chance.choice((1, 2, 3, 5, 9))
        lines = [
            {"amount": self.some_money(300 // count), "blocked": False}
            for _ in range(count)
        ]
        lines[-1]["blocked"] = self.rarely(0.06)
        self.shop.quote = quote = Quote(lines, count - self.rarely(0.05))
        self.shop.expect(self.spoil(0.08, "quote"))
        result = self.call("quote", order)
        if result["ok"]:
            quote.shown *= not self.shop.spoiled
            self.policy.quotes.setdefault(order, []).append(quote)
        self.check(result["ok"] or self.shop.spoiled, "A sound quote failed.")

    def new_call(self, order):
        """Most amounts lie on a bound, or a cent past it."""
        rules = self.policy
        bounds = [
            rules.orders[order].left,
            policy.SMALL,
            policy.MOST_PER_ORDER - rules.spent(order),
            policy.MOST_UNATTENDED - rules.unattended(),
            *(quote.total for quote in rules.quotes.get(order, [])),
        ]
        amount = self.chance.choice([min(bounds), *bounds]) + self.chance.choice(
            (0, 0, CENT)
        )
        if amount <= 0 or self.rarely(0.5):
            amount = self.some_money(self.chance.choice((9, 20, 45, 90)))
        return Call(order, amount, self.chance.choice(("damaged", "it was damaged")))

    def orders(self, a, b, spell):
        """Whether the overlay can order two values, in the way that they are spelt."""
        by_letters = (spell(a) < spell(b), spell(a) == spell(b))
        return not compares_text(self.form) or by_letters == (a < b, a == b)

    def is_settled(self, write):
        unresolved = {record["operation_id"] for record in self.operator.unresolved()}
        return self.operations[write.call] not in unresolved

    def refund(self, call):
        rules, shop, chance = self.policy, self.shop, self.chance
        order = rules.orders[call.order]
        plan = ("done", None)
        if self.rarely(0.3):
            plan = (chance.choice(("done", "late", "lost")), chance.choice(UNCLEAR))
        elif self.rarely(0.05):
            plan = ("refused", "400")
        shop.expect(
            self.spoil(0.3, "order", "flags", "holds", "past", "past", "past"), *plan
        )
        refunds = list(order.refunds)
        result = self.call(
            "refund",
            call.order,
            amount=shop.money.spell(call.amount),
            reason=call.reason,
        )
        # The policy judges the order as it was before the call.
        order.refunds, refunds = refunds, order.refunds
        earlier = rules.unknown(call.order)
        if earlier and earlier.call == call:
            self.follow_confirm(earlier)
        refusals = rules.refusals(call)
        quotes = rules.quotes.get(call.order, [])
        has_whole_quote = all(q.shown == len(q.lines) for q in quotes[-1:])
        is_served = has_whole_quote and not (shop.spoiled or shop.partial)
        orders_times = self.orders(order.returned, order.deadline, shop.spell_time)
        orders_amounts = self.orders(call.amount, policy.SMALL, shop.money.spell)
        whole = is_served and orders_times and orders_amounts
        self.counts["cases"] += 1
        self.counts["facts missing"] += not whole
        self.counts[refusals[0] if refusals else "allowed"] += 1
        if refusals:
            self.check(not shop.received, f"It was sent despite {refusals}.")
            if whole and refusals[0] != "repeat":
                self.check(code(result) in refusals, f"The reason is not {refusals}.")
            if refusals[0] == "in_progress" and quotes:
                held_by = result["error"].get("operation_id")
                self.check(held_by == self.operations[earlier.call], "No lock held.")
        elif whole:
            self.check(shop.received, "An allowed refund was not sent.")
        # The list is also read to confirm, and without the flags a person decides.
        is_blind = shop.spoiled and shop.spoil[0] in ("order", "holds")
        if shop.spoiled and shop.spoil[0] == "flags":
            is_blind = not rules.has_yes(call)
        if is_blind or shop.partial or not (has_whole_quote and orders_times):
            self.check(not shop.received, "It was sent without all the facts.")
        if shop.received:
            self.check(shop.received == [call.amount], f"{shop.received} was sent.")
            self.note_sent(call, result)
        elif result["ok"]:
            done = any(w.call == call and w.happened for w in rules.writes)
            self.check(done, "A refund that was not made is reported as done.")
        order.refunds = refunds
        if code(result) == "approval_required":
            self.answer(call, result["error"]["approval_id"])

    def follow_confirm(self, write):
        """A repeat reads the list. The policy learns from it only what it can prove."""
        order = self.policy.orders[write.call.order]
        on_its_way = any(each is order for each, _ in self.shop.late)
        provable = not on_its_way if write.happened else write.overdue
        settled = bool(self.shop.received) or self.is_settled(write)
        self.check(provable or not settled, "A write was settled without proof.")
        self.check(
            settled or not provable or self.shop.spoiled, "A proof was overlooked."
        )
        if settled:
            self.counts["confirmed" if write.happened else "proved absent"] += 1
            self.policy.settle(write)

    def note_sent(self, call, result):
        rules, shop = self.policy, self.shop
        self.counts["sent"] += 1
        # A yes is used only by a call that needed it, if only for lack of a fact.
        unjudged = not self.is_small(call) or "flags" in str(shop.spoiled)
        approved = rules.has_yes(call) and (rules.needs_a_person(call) or unjudged)
        if approved:
            rules.approved.remove((call, rules.orders[call.order].left))
        write = rules.send(
            call, approved=approved, happened=shop.write in ("done", "late")
        )
        if shop.write == "refused" or (shop.write == "done" and result["ok"]):
            self.check(write.happened == result["ok"], "The result is untrue.")
            self.counts["confirmed"] += shop.reply in UNCLEAR
            rules.settle(write)
            return
        self.check(code(result) == "outcome_unknown", "The outcome is not known.")
        self.check(shop.write != "done" or shop.spoiled, "A proof was overlooked.")
        self.operations[call] = result["error"]["operation_id"]

    def is_small(self, call):
        return not compares_text(self.form) or f"{call.amount:.2f}" <= str(policy.SMALL)

    def answer(self, call, approval):
        left = self.policy.orders[call.order].left
        if self.rarely(0.25):
            request = self.operator.deny(approval)
            self.policy.denied.add(call)
        else:
            request = self.operator.approve(approval)
            self.policy.approved.add((call, left))
        self.log.append(f"denied: {call in self.policy.denied}")
        shown = Decimal(request["summary"]) / (100 if self.form[0] == "cents" else 1)
        self.check(shown == left, f"The person was shown {shown}, and not {left}.")
        self.again = call

    def wait(self):
        self.log.append("ten minutes pass")
        self.shop.finish_late_writes()
        self.ledger.age(600, ["operations"])
        for write in self.policy.writes:
            write.overdue = True

    def resolve(self, write):
        self.log.append(f"resolved {write.call}")
        self.shop.finish_late_writes()
        self.operator.resolve(self.operations[write.call], happened=write.happened)
        self.policy.settle(write)

    def run(self):
        for _ in range(self.chance.randint(3, 12)):
            call, self.again = self.again, None
            order = call.order if call else self.chance.choice(list(self.policy.orders))
            if (unknown := self.policy.unknown(order)) and self.rarely(0.55):
                call = unknown.call
                if self.rarely(0.5):
                    self.wait()
                elif self.rarely(0.2):
                    self.resolve(unknown)
            if self.rarely(0.1):
                self.log.append("someone else refunds")
                self.policy.orders[order].refunds.append(self.new_refund())
            while self.rarely(0.1 if self.policy.quotes.get(order) else 0.95):
                self.quote(order)
            if not call and self.calls and self.rarely(0.1):
                call = self.chance.choice(self.calls)
            self.calls.append(call or self.new_call(order))
            self.refund(self.calls[-1])


def test_the_package_judges_as_the_policy_does(generate, tmp_path):
    tools = {name: tool for form in FORMS for name, tool in tools_of(form).items()}
    package = generate(spec_of(FORMS), tools, max_tools=len(tools))
    counts, history = Counter(), None
    transport = httpx2.MockTransport(lambda request: history.shop(request))
    seeds = (f"{SEED}-{number}" for number in itertools.count())
    forms = itertools.cycle(FORMS)
    with asyncio.Runner() as runner:
        while counts["cases"] < CASES:
            file = tmp_path / f"{counts['cases']}.sqlite3"
            ledger = Ledger(str(file))
            settings = {"base_url": URL, "ledger": ledger.location, "per_user": True}
            plain = package.Tools(
                http_client=httpx2.Client(transport=transport), **settings
            )
            other = package.AsyncTools(
                http_client=httpx2.AsyncClient(transport=transport), **settings
            )
            clients = [plain, Blocking(other, runner)]
            for _ in range(HISTORIES_PER_LEDGER):
                if counts["cases"] < CASES:
                    history = History(next(seeds), next(forms), clients, ledger, counts)
                    history.run()
            for client in clients:
                client.close()
            file.unlink()
            print(dict(counts), flush=True)
    assert len(+counts) == 18, "Some verdict was never reached."
