"""Checks the expressions of one tool, and lowers each lookup that they use."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from toolcharter import expressions as ex
from toolcharter.diagnostics import Place
from toolcharter.lower.own_reads import LoweredRead, lower_own_read
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay import rules
from toolcharter.overlay.named_values import expanded, expanded_template
from toolcharter.overlay.section import Keys
from toolcharter.schemas.prose import one_line
from toolcharter.schemas.reader import ShapeReader
from toolcharter_runtime.contract import Lookup, Schema, Variables
from toolcharter_runtime.expressions import REPLY_NAMES, expressions_in
from toolcharter_runtime.expressions.let import unwrapped
from toolcharter_runtime.expressions.reading import reading_of

MAX_CHAIN = 16  # of lookups that wait for one another


@dataclass(frozen=True)
class Site:
    """Where an expression stands, and so what it can see."""

    label: str  # as an overlay spells the key
    place: Place
    more: Mapping[str, ex.Type]
    hidden: Collection[str]  # names that have no value at that point


def reply_names(response: ex.Type) -> dict[str, ex.Type]:
    return dict(zip(REPLY_NAMES, (response, ex.INTEGER, ex.HEADERS), strict=True))


def argument_type(reader: ShapeReader, schema: Schema, name: str) -> ex.Type:
    """What an expression must give for it. Null leaves out an optional argument."""
    own = schema.get("properties", {}).get(name, {})
    found = ex.from_schema(reader, own | {"$defs": schema.get("$defs", {})})
    return found if name in schema.get("required", ()) else ex.nullable(found)


class ToolExpressions:
    def __init__(self, scope: ToolScope, names: Mapping[str, ex.Type]) -> None:
        self.scope = scope
        self.reads: dict[Keys, LoweredRead] = {}
        self.lookups: dict[str, Lookup] = {}  # each after those that it needs
        self._lookup_types: dict[str, ex.Type] = {}
        self.arguments_read: set[str] = set()
        self._names = {**ex.ALWAYS, **names}
        self._checker = ex.Checker()
        self._open: list[str] = []
        self._is_used = False
        self._values_used: set[str] = set()
        self._misnamed = self._misnamed_lookups()

    def at(
        self,
        *keys: str | int,
        more: Mapping[str, ex.Type] | None = None,
        hidden: Collection[str] = (),
    ) -> Site:
        label = "".join(f".{key}" for key in keys if isinstance(key, str))[1:]
        return Site(label, self.scope.place(*keys), more or {}, hidden)

    def check(
        self,
        source: str,
        site: Site,
        expect: ex.Type = ex.ANY,
        stored_as: Mapping[str, str | None] | None = None,
    ) -> ex.Type:
        """The type of the result. Faults are reported."""
        names = self._visible(ex.names_in(source), site)
        if names is None:
            return ex.ANY
        if self._has_faulty_value(source, names):
            return ex.ANY
        if "item" in site.more:  # its numbers are typed where it comes from
            stored_as = {"item": None}
        checked = self._checker.check(source, names, expect, stored_as=stored_as)
        self._report(checked.faults, site)
        if not checked.faults:
            self._note_arguments(source)
            self._warn_of_ordering(checked.ordered_texts, site)
        return checked.type

    def template(self, text: str, site: Site) -> str:
        """Returns the template as a contract holds it. Faults are reported."""
        template = expanded_template(one_line(text), self.scope.tool.let)
        self._is_used = True
        faults = ex.template_faults(template)
        self._report(faults, site)
        for source in () if faults else expressions_in(template):
            self.check(source, site)
        return template

    def check_arguments(
        self,
        arguments: Mapping[str, str],
        keys: Keys,
        schema: Schema,
        more: Mapping[str, ex.Type],
        *,
        hidden: Collection[str] = (),
    ) -> None:
        """Check the `with` under `keys` against the schema of those arguments."""
        for name, source in arguments.items():
            site = self.at(*keys, "with", name, more=more, hidden=hidden)
            self.check(source, site, argument_type(self.scope.reader, schema, name))

    def own_read(self, keys: Keys, declared: rules.OwnRead) -> LoweredRead | None:
        if read := lower_own_read(self.scope, keys, declared):
            self.reads[keys] = read
        return read

    def variables(self) -> Variables | None:
        """Returns None for a tool with no expression, which then needs no CEL."""
        return self._checker.variables() if self._is_used else None

    def values_used(self) -> dict[str, str]:
        """Returns the named values that an expression uses. Bad syntax is reported."""
        let = self.scope.tool.let
        for name, source in let.items():
            self._report(ex.syntax_faults(source), self.at("let", name))
        return {name: let[name] for name in let if name in self._values_used}

    def _has_faulty_value(self, source: str, names: Mapping[str, ex.Type]) -> bool:
        """Reports a fault in a named value where that value is written."""
        let = self.scope.tool.let
        used, _ = unwrapped(source, let)
        self._values_used.update(used)
        for name in used:
            if (
                faults := ex.Checker()
                .check(expanded(let[name], let), names, None)
                .faults
            ):
                self._report(faults, self.at("let", name))
                return True
        return False

    def _warn_of_ordering(self, warnings: Iterable[ex.Fault], site: Site) -> None:
        for each in dict.fromkeys(warnings):
            self.scope.report.warn(
                "ordered-text",
                site.place,
                f"In `{site.label}`: {each.message}",
                each.remedy,
                tool=self.scope.name,
                fatal=self.scope.overlay.settings.toolcharter >= 3,
            )

    def _misnamed_lookups(self) -> set[str]:
        """Reports and returns the lookups whose names no expression can use."""
        lookups, misnamed = self.scope.tool.lookups, set()
        for name in lookups:
            if name in ex.RESERVED or name == "everyone":
                problem = "would hide a built-in variable or word of that name"
            elif name == "item" and any(lookup.each for lookup in lookups.values()):
                problem = "would hide the `item` of `each`"
            elif not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                problem = "needs a name of letters, digits and underscores"
            else:
                continue
            self.scope.error(
                self.scope.place("lookups", name),
                f"The lookup '{name}' {problem}.",
                "Name it for what it finds, such as order.",
            )
            misnamed.add(name)
        return misnamed

    def _note_arguments(self, source: str) -> None:
        if args := reading_of(source).get("args"):
            reads_all = args.whole or args.each
            self.arguments_read.update(
                self.scope.tool.extra_inputs if reads_all else args.fields
            )

    def _report(self, faults: Iterable[ex.Fault], site: Site) -> None:
        for fault in faults:
            message = f"In `{site.label}`: {fault.message}"
            self.scope.error(site.place, message, fault.remedy)

    def _visible(self, used: Collection[str], site: Site) -> dict[str, ex.Type] | None:
        """The type of each name, or None if one that is used has a fault."""
        self._is_used = True
        if not self._misnamed.isdisjoint(used):
            return None
        declared = self.scope.tool.lookups
        names = {k: v for k, v in self._names.items() if k not in site.hidden}
        names |= site.more
        if fault := self._too_early(used, names, site):
            self._report([fault], site)
            return None
        lookups = {
            name: self._lookup_type(name, site) if name in used else ex.ANY
            for name in declared
            if name not in site.hidden and name not in names
        }
        # A named value is bound where it is used. Here it serves as a suggestion.
        return dict.fromkeys(self.scope.tool.let, ex.ANY) | lookups | names

    def _too_early(
        self, used: Collection[str], names: Collection[str], site: Site
    ) -> ex.Fault | None:
        for name in sorted(set(used).difference(names)):
            if name in site.hidden:
                message = f"'{name}' has no value when this is worked out."
                return ex.Fault(message, "Use `args` and `context`.")
            if name in REPLY_NAMES:
                return ex.Fault(
                    f"There is no '{name}' yet, since this is worked out before the "
                    "request is sent.",
                    "Use a lookup to read the API first. `success` judges a write's "
                    "reply.",
                )
            if name == "prepared":
                message = "'prepared' is the call that `after` names: there is none."
                return ex.Fault(message, "Give this write an `after`.")
        return None

    def _lookup_type(self, name: str, site: Site) -> ex.Type:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            message = f"These lookups wait for each other in a cycle: {cycle}."
            self._report([ex.Fault(message, "Make one depend on `args` alone.")], site)
        elif len(self._open) == MAX_CHAIN:
            message = f"Over {MAX_CHAIN} lookups wait for one another."
            self._report([ex.Fault(message, "Shorten the chain.")], site)
        elif name not in self._lookup_types:
            self._open.append(name)
            self._lookup_types[name] = self._lower_lookup(name)
            self._open.pop()
        return self._lookup_types.get(name, ex.ANY)

    def _lower_lookup(self, name: str) -> ex.Type:
        declared, keys = self.scope.tool.lookups[name], ("lookups", name)
        if not (read := self.own_read(keys, declared)):
            return ex.ANY
        lookup, more = read.contract, {}
        found = ex.from_shapes(read.scope.reader, read.shapes)
        if declared.optional:
            lookup["optional"] = True
            found = ex.nullable(found)
        if declared.first_page is not None:
            lookup["first_page"] = declared.first_page
        elif not self.scope.overlay.edition.judges_first_page:
            lookup["first_page"] = False
        if declared.each:
            lookup["each"] = declared.each
            items = self.check(declared.each, self.at(*keys, "each"), ex.LIST)
            more["item"] = ex.items_of(items)
            found = ex.list_of(found)
        self.check_arguments(lookup["arguments"], keys, lookup["input_schema"], more)
        self.lookups[name] = lookup
        return found
