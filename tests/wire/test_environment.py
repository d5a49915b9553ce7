"""Proxies and trusted certificates, as the host's environment sets them."""

import datetime
import ipaddress
import os
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
)

from tests.support.api import Api, Reply
from tests.support.packages import write_tool
from tests.wire.building import package_of, tool


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return package_of(tmp_path_factory, {"write": tool("POST /", write_tool())})


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate for 127.0.0.1, in one file with its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path = tmp_path / "certificate.pem"
    path.write_bytes(signed.public_bytes(Encoding.PEM) + private)
    return path


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = Api()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    with server:
        yield server


def unsent(result):
    error = result["error"]
    assert (error["code"], error["effect"]) == ("unreachable", "none")
    return error["message"]


def test_a_certificate_must_be_trusted(call, secure, certificate, monkeypatch):
    assert "certificate" in unsent(call(secure.url, "write"))
    monkeypatch.setenv("SSL_CERT_FILE", f"{certificate}.missing")
    assert "SSL_CERT_FILE" in unsent(call(secure.url, "write"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert call(secure.url, "write")["ok"]
    assert len(secure.requests) == 1


def test_a_proxy_is_used(call, api, monkeypatch):
    with Api() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert call(api.url, "write")["ok"]
    assert [request.target for request in proxy.requests] == [f"{api.url}/write/"]
    assert not api.requests


def test_a_refused_tunnel_sends_nothing_and_no_proxy_needs_none(
    call, api, secure, certificate, monkeypatch
):
    api.default = Reply({}, 407)
    monkeypatch.setenv("HTTPS_PROXY", api.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert "Proxy" in unsent(call(secure.url, "write"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert call(secure.url, "write")["ok"]
    assert [r.method for r in api.requests + secure.requests] == ["CONNECT", "POST"]


def test_an_unusable_proxy_is_named_but_not_quoted(call, api, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", api.url.replace("http://", "odd://ann:hunter2@"))
    message = unsent(call(api.url, "write"))
    assert "ALL_PROXY" in message
    assert "hunter2" not in message
    assert not api.requests
