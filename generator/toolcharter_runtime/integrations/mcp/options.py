"""The flags of `python -m <package> mcp`."""

import argparse
from pathlib import Path

_FOR_JWT = (
    *("jwt_issuer", "jwt_audience", "jwks_url", "jwt_key", "public_url"),
    *("principal_claim", "context_claim", "require_scope"),
)
_FOR_HTTP = ("host", "port", "allow_host", "allow_origin", *_FOR_JWT)


def parse(package: str, argv: list[str]) -> argparse.Namespace:
    parser = _parser(package)
    options = parser.parse_args(argv)

    def given(*names: str) -> list[str]:
        found = [name for name in names if vars(options)[name] not in (None, [])]
        return ["--" + name.replace("_", "-") for name in found]

    if not options.http and (flags := given(*_FOR_HTTP)):
        parser.error(f"{flags[0]} needs --http")
    is_complete = options.jwt_issuer and options.jwt_audience
    if given(*_FOR_JWT) and not (is_complete and given("jwks_url", "jwt_key")):
        parser.error(
            "to verify JWTs, give --jwt-issuer, --jwt-audience, and --jwks-url or "
            "--jwt-key"
        )
    return options


def token_variable(package: str) -> str:
    return f"{package.upper()}_MCP_TOKEN"


def _parser(package: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m {package} mcp",
        description="Serve the tools over MCP, on standard input and output or HTTP.",
        epilog="--base-url, --ledger, --principal, --scope, --context and --timeout "
        "work as they do for `call`.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--only",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="TOOL,...",
        help="serve these tools alone",
    )
    parser.add_argument("--reads-only", action="store_true", help="serve only reads")
    parser.add_argument(
        "--defer-approvals",
        action="store_true",
        help="never ask the client's user; an operator runs `approve`",
    )
    parser.add_argument(
        "--fake",
        action="store_true",
        help="answer from a made-up API in memory, which needs no credential",
    )

    http = parser.add_argument_group("Streamable HTTP")
    http.add_argument("--http", action="store_true", help="serve at /mcp")
    http.add_argument(
        "--host",
        help="default: 127.0.0.1; any but a loopback address needs JWTs, or a token "
        f"in {token_variable(package)}",
    )
    http.add_argument("--port", type=int, help="default: 8765; 0 picks a free one")
    http.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name by which clients call this server; needs JWTs or the token",
    )
    http.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="a web origin that may call this server",
    )

    users = parser.add_argument_group("Many users over HTTP, each with a JWT")
    users.add_argument("--jwt-issuer", metavar="URL", help="the tokens' exact `iss`")
    users.add_argument("--jwt-audience", metavar="AUD", help="the tokens' `aud`")
    keys = users.add_mutually_exclusive_group()
    keys.add_argument("--jwks-url", metavar="URL", help="the issuer's published keys")
    keys.add_argument(
        "--jwt-key", type=Path, metavar="FILE", help="its public key, as PEM or JWKS"
    )
    users.add_argument(
        "--principal-claim", metavar="CLAIM", help="names the caller (default: sub)"
    )
    users.add_argument(
        "--context-claim",
        action="append",
        default=[],
        type=_pair,
        metavar="NAME=CLAIM",
        help="take a context value from this claim",
    )
    users.add_argument(
        "--require-scope",
        action="append",
        default=[],
        metavar="SCOPE",
        help="an OAuth scope that each token must have",
    )
    users.add_argument(
        "--public-url",
        metavar="URL",
        help="where clients reach /mcp, if that is through a proxy",
    )
    return parser


def _pair(text: str) -> tuple[str, str]:
    name, _, claim = text.partition("=")
    if not name or not claim:
        raise argparse.ArgumentTypeError("write NAME=CLAIM, as in customer_id=sub")
    return name, claim
