"""One caller's credentials for every API of a package."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from ...contract import ApiContract
from ...results import ConfigurationError
from ..redaction import Redactor
from ..settings import naming
from .credentials import Auth, Credentials, RefreshHook

T = TypeVar("T")


class GivenAuth(NamedTuple):
    """What the host passed for one API."""

    auth: Auth | None = None
    on_refresh: RefreshHook | None = None
    is_own: bool = False  # It is a view's, and not the service's.


class Keyring:
    """Reads an API's credentials when they are first asked for, and keeps them."""

    def __init__(
        self,
        apis: Mapping[str, ApiContract],
        given: Mapping[str, GivenAuth],
        *,
        from_environment: bool,
    ) -> None:
        self._apis = apis
        self._given = given
        self._from_environment = from_environment
        self._read: dict[str, Credentials] = {}

    def is_own(self, api: str) -> bool:
        """Returns whether a view replaced the service's credential for this API."""
        return self._given[api].is_own

    def of(self, api: str) -> Credentials:
        """Returns an API's credentials, or raises if one is missing or unusable."""
        if api not in self._read:
            auth, on_refresh, is_own = self._given[api]
            # A user who has no credential must not get the service's.
            from_environment = self._from_environment and bool(auth or not is_own)
            with naming(api):
                credentials = Credentials(
                    self._apis[api]["auth"],
                    auth,
                    on_refresh=on_refresh,
                    from_environment=from_environment,
                )
            self._keep(api, credentials)
        return self._read[api]

    def require(self, needed: Collection[str]) -> None:
        """Raises if a needed credential is missing. Reads the rest, to redact them."""
        for api in self._apis:
            try:
                self.of(api)
            except ConfigurationError:
                if api in needed or self._given[api].auth:
                    raise

    def replacing(self, given: Mapping[str, GivenAuth]) -> "Keyring":
        ring = Keyring(
            self._apis,
            {**self._given, **given},
            from_environment=self._from_environment,
        )
        for api, credentials in self._read.copy().items():
            if api not in given:
                ring._keep(api, credentials)
        return ring

    def redact(self, value: T) -> T:
        for redactor in self._redactors():
            value = redactor.redact(value)
        return value

    def _redactors(self, but: str | None = None) -> Iterator[Redactor]:
        for api in self._apis:
            if api != but and api in self._read:
                yield from self._read[api].redactors()

    def _keep(self, api: str, credentials: Credentials) -> None:
        if len(self._apis) > 1:
            credentials = credentials.beside(partial(self._redactors, but=api))
        self._read.setdefault(api, credentials)
