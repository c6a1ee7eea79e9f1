"""No test here leaves loopback: names come from a faked resolver."""

import select
import socket
import ssl
import threading

import pytest
import trustme

from sitemon.fetch import reach
from sitemon.fetch.errors import OutOfReach
from sitemon.fetch.limits import Deadline
from sitemon.fetch.reach import Reach, is_public
from sitemon.model.errors import SitemonError
from sitemon.model.file import Failure
from tests.fetch.clients import OK, SHORT, client_for, content, download, endless
from tests.support.website import redirect


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Name → addresses, or a function that gives them."""
    known = {"127.0.0.1": ["127.0.0.1"]}

    def resolve(host, port, *args, **options):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        found = known[host]() if callable(known[host]) else known[host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in found]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return known


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("224.0.0.1", "::", "::1", "fe80::1%eth0", "fc00::1", "fec0::1", "ff0e::1", "::7f00:1"),
        *("::ffff:100.64.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"),
    ],
)
def test_private_addresses_in_any_disguise(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", ["93.184.215.14", "2606:2800::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"]
)
def test_public_addresses(address):
    assert is_public(address)


def test_a_typed_host_and_its_www_twin_are_exempt_on_three_ports(names):
    names.update(dict.fromkeys(["shop.test", "www.shop.test", "cdn.shop.test"], ("127.0.0.1",)))
    rule = Reach(["http://WWW.shop.test:8080/a.xml"])
    for host in ("shop.test", "www.shop.test"):
        for port in (8080, 80, 443):
            assert rule.addresses(host, port, Deadline(10)) == ["127.0.0.1"]
    for host, port in (("shop.test", 8081), ("cdn.shop.test", 80), ("127.0.0.1", 8080)):
        with pytest.raises(OutOfReach):
            rule.addresses(host, port, Deadline(10))


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "2130706433", "inside.test"])
@pytest.mark.parametrize("exempt", [True, False])
def test_neither_a_listed_file_nor_a_redirect_reaches_another_local_service(
    website, new_website, names, host, exempt
):
    inside = new_website()
    names["inside.test"] = ["127.0.0.1"]
    target = f"http://{host}:{inside.server_port}/admin"
    website["/a.xml"] = redirect(target)
    with client_for(website.origin) as client:
        for url in (target, website.url("/a.xml")):
            cause = client.download(url, exempt=exempt).cause
            assert "private or local address" in cause and "robots.txt" not in cause
    assert not inside.hits


def test_the_connection_goes_to_the_address_that_was_judged(website, names, monkeypatch):
    monkeypatch.setattr(reach, "is_public", lambda address: address == "127.0.0.1")
    answers = [["127.0.0.2", "127.0.0.1"]]
    names["cdn.test"] = answers.pop  # a second look-up would raise
    with client_for("http://shop.test") as client:
        assert content(client.download(f"http://cdn.test:{website.server_port}/", exempt=True))
    assert website.hits[0].headers["Host"] == f"cdn.test:{website.server_port}"


def test_the_next_address_is_tried_when_one_fails(website, names):
    names["shop.test"] = ["unusable", "127.0.0.1"]
    assert content(download(f"http://shop.test:{website.server_port}/"))


def test_an_unknown_name_is_explained():
    assert download("https://shop.test/") == Failure("the name shop.test was not found")


def test_the_timeout_covers_a_silent_resolver(names):
    released = threading.Event()
    names["shop.test"] = lambda: released.wait() and []
    assert "timeout" in download("https://shop.test/", timeout=SHORT).cause
    released.set()


@pytest.fixture
def proxy(website, monkeypatch):
    website.fallback = "through the proxy"
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", website.origin.replace("//", "//me:s3cret@"))
    return website


def test_a_name_that_only_the_proxy_knows_is_left_to_it(proxy):
    with client_for("http://shop.test") as client:
        assert content(client.download("http://cdn.test/a.xml", exempt=True)) == b"through the proxy"
    assert proxy.hits_on("http://cdn.test/a.xml")[0].headers["Proxy-Authorization"] == "Basic bWU6czNjcmV0"


@pytest.mark.parametrize("host", ["127.0.0.1", "inside.test", "intranet", "wiki.internal", "a.localhost."])
def test_the_proxy_is_not_asked_for_a_private_address(proxy, names, host):
    names["inside.test"] = ["127.0.0.1"]
    with client_for("http://shop.test") as client:
        assert "private or local" in client.download(f"http://{host}/", exempt=True).cause
    assert not proxy.hits


def test_no_proxy_is_honoured(proxy, new_website, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert content(download(new_website().origin))
    assert not proxy.hits


def test_the_timeout_holds_behind_a_proxy(proxy):
    proxy.fallback = endless(OK + b"X: ")
    assert "timeout" in download("http://shop.test/", timeout=SHORT).cause


def test_a_refused_tunnel_is_explained(proxy):
    assert download("https://shop.test/") == Failure("the proxy answered HTTP 501")


@pytest.mark.parametrize("address", ["proxy.test", "127.0.0.1:port", ""])
def test_a_proxy_that_does_not_work_is_named_without_its_password(monkeypatch, address):
    monkeypatch.setenv("http_proxy", f"http://me:s3cret@{address}")
    cause = download("http://shop.test/").cause
    assert "proxy" in cause and "s3cret" not in cause


@pytest.fixture
def secure_website(new_website, names, monkeypatch, tmp_path):
    """Starts https://shop.test, with a certificate from an authority that the environment names."""
    names["shop.test"] = ["127.0.0.1"]
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))

    def start(name="shop.test", authority=trusted, **validity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **validity).configure_cert(context)
        started = new_website(tls=context)
        started.origin = f"https://shop.test:{started.server_port}"
        return started

    return start


def test_a_certificate_is_checked_against_the_name_and_the_chosen_authority(secure_website):
    assert content(download(secure_website().origin))
    assert download(secure_website("other.test").origin) == Failure("the certificate is for another name")
    assert "unknown authority" in download(secure_website(authority=trustme.CA()).origin).cause


def test_an_expired_certificate_is_explained_and_not_tried_again(secure_website, clock):
    expired = secure_website(not_after=clock.now().replace(year=2020))
    assert download(expired.origin, clock, retries=2) == Failure("the certificate has expired")
    assert not clock.slept


def test_https_goes_through_a_tunnel_that_keeps_the_proxys_login(secure_website, proxy, monkeypatch):
    secure = secure_website()

    def tunnel(handler):
        proxy.hits.append(handler.path)
        with socket.create_connection(("127.0.0.1", secure.server_port)) as far:
            handler.wfile.write(OK + b"\r\n")
            other_end = {far: handler.connection, handler.connection: far}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)

    monkeypatch.setattr(proxy.RequestHandlerClass, "do_CONNECT", tunnel, raising=False)
    assert content(download(secure.origin))
    assert proxy.hits == [f"shop.test:{secure.server_port}"]
    assert secure.hits[0].headers["Proxy-Authorization"] is None


def test_the_timeout_holds_over_tls(secure_website):
    secure = secure_website()
    secure.fallback = endless(OK + b"\r\n")
    assert "timeout" in download(secure.origin, timeout=SHORT).cause


def test_the_timeout_covers_the_handshake():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timeout" in download(f"https://127.0.0.1:{silent.getsockname()[1]}/", timeout=SHORT).cause


def test_a_missing_ca_bundle_is_not_the_sites_failure(secure_website, monkeypatch, tmp_path):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    with pytest.raises(SitemonError, match="REQUESTS_CA_BUNDLE"):
        download(secure_website().origin)
