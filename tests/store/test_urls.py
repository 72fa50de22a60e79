"""libpq's URLs work as they say, or are refused by name."""

import socket
import traceback
from pathlib import Path

import pytest

from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.relay import relay_to
from tests.support.tools import run
from yukta.store import postgres as postgres_module
from yukta.store.interface import StoreError, StoreUnavailable
from yukta.store.retry import retry_until_available


async def ask(store, expression):
    return (await store._fetch(f"SELECT {expression}"))[0][0]


@pytest.fixture(scope="module")
def secure():
    """A server whose certificate, its own authority, is for 127.0.0.1."""
    with Postgres() as server:
        data = Path(server.sql("SHOW data_directory"))
        for name in ("server", "other"):
            files = ("-out", data / f"{name}.crt", "-keyout", data / f"{name}.key")
            key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
            run(
                "openssl",
                "req",
                "-x509",
                *key,
                "-subj",
                f"/CN={name}",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                *files,
            )
        run("chown", f"--reference={data}", data / "server.key", data / "other.key")
        server.sql("ALTER SYSTEM SET ssl = on")
        server.sql(f"ALTER SYSTEM SET unix_socket_directories = '{data}'")
        server.restart()
        server.data = data
        yield server


@pytest.mark.parametrize(
    "query",
    [
        *("channel_binding=require", "gssencmode=require", "require_auth=scram-sha-256", "requirepeer=postgres"),
        *("sslcrldir=/crl", "sslcertmode=require", "sslsni=0", "sslcompression=1", "sslkeylogfile=/keys"),
        *("gssdelegation=1", "oauth_issuer=hunter2", "scram_client_key=hunter2", "min_protocol_version=3.2"),
        *("replication=database", "target_session_attrs=standby", "hostaddr=127.0.0.1", "service=absent", "ssl=1"),
        *("sslmode=hunter2", "sslmode=require&sslrootcert=system", "sslnegotiation=direct", "gsslib=hunter2"),
        *("sslrootcert=/absent&sslmode=verify-ca", "sslcrl=/absent&sslmode=require", "sslcert=/absent"),
        *("ssl_min_protocol_version=SSLv3", "connect_timeout=soon", "keepalives=yes", "keepalives_count=128"),
        *("port=1,2", "port=0", "password=other", "dbname=other", "options=%00", "load_balance_hosts=yes"),
    ],
)
async def test_what_cannot_be_obeyed_is_refused_at_start_by_name(opened, query):
    url = f"postgresql://me:hunter2@127.0.0.1/db?{query}"
    with pytest.raises(StoreError, match=f"the parameter {query.partition('=')[0]} ") as raised:
        await opened(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


async def test_a_demand_in_the_environment_or_a_service_is_not_ignored(opened, monkeypatch, tmp_path):
    (tmp_path / "services").write_text("[shop]\ngssencmode=require\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    with pytest.raises(StoreError, match="gssencmode"):
        await opened("postgresql://me@127.0.0.1/db?service=shop")
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(StoreError, match="channel_binding"):
        await opened("postgresql://me@127.0.0.1/db")
    await opened("postgresql://me@127.0.0.1/db?channel_binding=disable")


@pytest.mark.parametrize(
    ("query", "setting", "value"),
    [
        ("connect_timeout=0&channel_binding=prefer&gssencmode=disable&sslsni=1&", "application_name", "yukta"),
        ("application_name=a%26b&fallback_application_name=c", "application_name", "a&b"),
        ("fallback_application_name=c&client_encoding=auto&sslmode=", "application_name", "c"),
        ("options=-c+work_mem%3D7MB", "work_mem", "7MB"),
        ("search_path=shop&target_session_attrs=read-write", "search_path", "shop"),
        ("tcp_user_timeout=9s", "tcp_user_timeout", "9000"),
    ],
)
async def test_parameters_reach_the_session(opened, secure, query, setting, value):
    assert await ask(await opened(f"{secure.url()}?{query}"), f"current_setting('{setting}')") == value


async def test_keepalives_are_set_on_the_socket(opened, secure):
    query = "keepalives=1&keepalives_idle=31&keepalives_interval=7&keepalives_count=4&tcp_user_timeout=9000"
    store = await opened(f"{secure.url()}?{query}")
    async with store._readers.borrow(10) as connection:
        options = (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT, socket.TCP_USER_TIMEOUT)
        assert [connection.socket.getsockopt(socket.IPPROTO_TCP, option) for option in options] == [31, 7, 4, 9000]
        assert connection.socket.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE) == 1


async def test_every_way_to_give_a_host_and_a_password(opened, secure, monkeypatch, tmp_path):
    secure.sql("CREATE ROLE odd LOGIN PASSWORD 'a[b]:+&=@'")
    with open(secure.data / "pg_hba.conf", "a") as rules:
        rules.write("local all all scram-sha-256\n")
    secure.sql("SELECT pg_reload_conf()")
    port, password, folder = secure.port, "a[b]:+&=%40", str(secure.data).replace("/", "%2F")
    (tmp_path / "services").write_text(f"[shop]\nhost=127.0.0.1\nport={port}\nuser=odd\npassword=a[b]:+&=@\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    for url in (
        f"postgres://odd:{password}@127.0.0.1:{port}/postgres",
        f"postgresql://odd:{password}@127.0.0.1/postgres?port={port}",
        f"postgresql://odd:{password}@/?hostaddr=127.0.0.1&port={port}&dbname=postgres",
        f"postgresql://odd:{password}@[::1]:{free_port()},127.0.0.1:{port}/postgres",
        f"postgresql://odd:{password}@{folder}:{port}/postgres",
        f"postgresql://odd:{password}@/postgres?host={secure.data}&port={port}",
        f"postgresql://?host=127.0.0.1:{port}&user=odd&password=a[b]:%2B%26=@&database=postgres",
        "postgresql:///postgres?service=shop",
    ):
        assert await ask(await opened(url), "current_user") == "odd"


async def test_certificates_are_checked_and_their_failures_named(opened, secure, monkeypatch):
    own, other = secure.data / "server.crt", secure.data / "other.crt"
    encrypted = "ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    monkeypatch.setenv("SSL_CERT_FILE", str(own))
    for query in ("sslrootcert=system", f"sslmode=verify-full&sslrootcert={own}", "requiressl=1", "ssl=true"):
        assert await ask(await opened(f"{secure.url()}?{query}"), encrypted) is True
    assert await ask(await opened(f"{secure.url()}?sslmode=disable"), encrypted) is False

    misnamed = secure.url().replace("127.0.0.1", "localhost")
    with pytest.raises(StoreUnavailable, match="certificate is not trusted: Hostname mismatch"):
        await (await opened(f"{misnamed}?sslrootcert=system")).read_epoch()
    monkeypatch.setenv("SSL_CERT_FILE", str(other))
    for query in ("sslrootcert=system", f"sslmode=require&sslrootcert={other}"):
        with pytest.raises(StoreUnavailable, match=r"certificate is not trusted: self.signed"):
            await (await opened(f"{secure.url()}?{query}")).read_epoch()


async def test_a_standby_and_a_silent_host_are_passed_over(opened, secure, monkeypatch):
    def after(port, query=""):
        return secure.url().replace("@", f"@127.0.0.1:{port},") + query

    with Postgres(replica_of=secure) as standby:
        assert await ask(await opened(after(standby.port)), "inet_server_port()") == secure.port
        nowhere = after(standby.port).replace(f":{secure.port}", f":{free_port()}")
        with pytest.raises(StoreUnavailable, match=f"{standby.port}: PostgreSQL is a standby.*connection .* failed"):
            await (await opened(nowhere)).read_epoch()

    async with relay_to(secure.url()) as silent:
        silent.cut()
        port = silent.url.rpartition(":")[2].partition("/")[0]
        assert await (await opened(after(port, "?connect_timeout=1"))).read_epoch() == 0
        # A caller whose deadline is shorter than the timeout gets past it with its next call.
        monkeypatch.setattr(postgres_module, "DEADLINE_S", 0.3)
        assert await retry_until_available((await opened(after(port))).read_epoch) == 0
