"""A refund policy in plain Python, over exact amounts and whole lists.

It knows nothing of the package, nor of how an API spells or pages a fact.
"""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

SMALL = Decimal("50.00")
MOST_PER_ORDER = Decimal("150.30")
MOST_UNATTENDED = Decimal("70.10")


@dataclass(frozen=True)
class Call:
    order: str
    amount: Decimal
    reason: str


@dataclass
class Order:
    """What is true at the API."""

    customer: str
    total: Decimal
    returned: datetime
    deadline: datetime
    risky: bool
    holds: list  # whether each is active
    refunds: list  # each with `id`, `amount` and `key`

    @property
    def left(self):
        return self.total - sum(refund["amount"] for refund in self.refunds)


@dataclass
class Quote:
    lines: list  # each with `amount` and `blocked`
    shown: int  # how many of them the reply held

    @property
    def total(self):
        return sum(line["amount"] for line in self.lines)


@dataclass
class Write:
    call: Call
    quotes: list
    approved: bool
    happened: bool
    known: bool = False
    overdue: bool = False


@dataclass
class Policy:
    customer: str
    orders: dict
    quotes: dict = field(default_factory=dict)
    writes: list = field(default_factory=list)
    approved: set = field(default_factory=set)
    denied: set = field(default_factory=set)

    def unknown(self, order):
        unsettled = (w for w in self.writes if w.call.order == order and not w.known)
        return next(unsettled, None)

    def spent(self, order):
        return sum(w.call.amount for w in self.writes if w.call.order == order)

    def unattended(self):
        return sum(w.call.amount for w in self.writes if not w.approved)

    def has_yes(self, call):
        """A yes covers the call and the balance that the person was shown."""
        return (call, self.orders[call.order].left) in self.approved

    def refusals(self, call):
        order, quotes = self.orders[call.order], self.quotes.get(call.order)
        quote = quotes[-1] if quotes else None
        reasons = {
            "repeat": any(write.call == call for write in self.writes),
            "in_progress": self.unknown(call.order),
            "prepare_required": not quote,
            "not_yours": order.customer != self.customer,
            "too_late": order.returned > order.deadline,
            "held": any(order.holds),
            "blocked": quote and any(line["blocked"] for line in quote.lines),
            "over_quote": quote and call.amount > quote.total,
            "over_paid": call.amount > order.left,
            "limit_exceeded": self.spent(call.order) + call.amount > MOST_PER_ORDER,
            "approval_denied": call in self.denied,
            "approval_required": self.needs_a_person(call) and not self.has_yes(call),
        }
        return [reason for reason, applies in reasons.items() if applies]

    def needs_a_person(self, call):
        return (
            call.amount > SMALL
            or self.orders[call.order].risky
            or self.unattended() + call.amount > MOST_UNATTENDED
            or any(denied.order == call.order for denied in self.denied)
        )

    def send(self, call, *, approved, happened):
        write = Write(call, self.quotes.pop(call.order), approved, happened)
        self.writes.append(write)
        return write

    def settle(self, write):
        write.known = True
        if not write.happened:
            self.writes.remove(write)
            later = self.quotes.get(write.call.order, [])
            self.quotes[write.call.order] = write.quotes + later
