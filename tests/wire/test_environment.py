"""Proxies and trusted certificates, as the host's environment sets them."""

import datetime
import ipaddress
import os
import ssl

import httpx2
import pytest
import trustme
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
    return package_of(
        tmp_path_factory, {"write": tool("POST /", write_tool()), "read": tool()}
    )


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


@pytest.fixture
def mutual(tmp_path, monkeypatch):
    """mutual() is a server that wants a certificate; mutual.issue(name) makes one."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def serve():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.configure_trust(context)
        context.verify_mode, server = ssl.CERT_REQUIRED, Api()
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")
        return server

    def issue(name):
        issued, files = (
            authority.issue_cert(name),
            (tmp_path / name, tmp_path / f"{name}.key"),
        )
        issued.cert_chain_pems[0].write_to_path(files[0])
        issued.private_key_pem.write_to_path(files[1])
        return files

    serve.issue = issue
    return serve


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


def test_a_client_certificate_says_who_is_calling(call, mutual, monkeypatch):
    ann, bob = mutual.issue("ann"), mutual.issue("bob")
    with mutual() as server:
        assert call(server.url, "write", client_cert=ann)["ok"]
        assert call(server.url, "write", client_cert=ann)["replayed"]
        assert not call(server.url, "write")["ok"]
        monkeypatch.setenv("DEMO_TOOLS_CLIENT_CERT", str(bob[0]))
        monkeypatch.setenv("DEMO_TOOLS_CLIENT_KEY", str(bob[1]))
        assert call(server.url, "write")["ok"]
    assert len(server.requests) == 2


def test_a_client_certificate_does_not_follow_a_redirect(call, mutual, clock):
    clock.skip_pauses()
    with mutual() as server, mutual() as other:
        server.default = Reply({}, 302, {"location": other.url})
        assert not call(server.url, "read", client_cert=mutual.issue("ann"))["ok"]
    assert server.requests
    assert not other.requests


def test_an_unusable_client_certificate_raises_at_once(
    package, api, mutual, certificate
):
    ann, bob = mutual.issue("ann"), mutual.issue("bob")
    package.Tools(base_url=api.url, client_cert=certificate).close()
    with httpx2.Client() as client:
        for options, said in [
            ({"client_cert": (ann[0], "absent.key")}, "absent.key cannot be read"),
            ({"client_cert": (ann[0], bob[1])}, "holds its key"),
            ({"client_cert": ann[1].read_text()}, "takes paths"),
            ({"client_cert": 5}, "must be the path"),
            ({"client_cert": ann, "http_client": client}, "your http_client"),
        ]:
            with pytest.raises(package.ConfigurationError, match=said):
                package.Tools(base_url=api.url, **options)
