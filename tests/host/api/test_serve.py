"""`heatsoak serve` as a user starts it."""

import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress

import httpx
import pytest

from heatsoak.api import listener
from heatsoak.cli import main
from heatsoak.services import discovery, retention
from heatsoak.store import open_store
from support.batches import batch, body
from support.host import HostProcess, bearer, free_port, running_host
from support.needs import ROOT, program
from support.waiting import eventually

TOKEN = "the-token-of-this-test"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 2"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *f"{request} {names}".split()], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


def test_each_mistake_gets_one_line(tmp_path, capsys):
    (empty := tmp_path / "empty").touch()
    (binary := tmp_path / "binary").write_bytes(bytes(range(256)))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            f"--port {taken.getsockname()[1]}": "it is in use",
            "--port 65536": "from 0 to 65535",
            f"--token-file {empty}": "must hold one token",
            f"--token-file {binary}": "must hold one token",
            f"--token-file {tmp_path}/absent": "cannot read the token file",
            f"--tls-cert {binary}": "must be a PEM certificate",
            f"--tls-key {binary}": "needs --tls-cert",
            f"--port 0 --store {empty}": "is a file",
        }
        for flags, cause in cases.items():
            assert main(["serve", *flags.split()]) == 2
            [line] = capsys.readouterr().err.splitlines()
            assert cause in line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_given_token_is_enforced_on_loopback(tmp_path, encoding):
    (tmp_path / "given").write_text(TOKEN + "\r\n", encoding)
    with running_host(tmp_path, "--token-file", tmp_path / "given") as host, httpx.Client(base_url=host.url) as api:
        assert [api.get(path).status_code for path in ("/healthz", "/v1/runs")] == [200, 401]
        assert api.get("/v1/runs", headers=bearer(TOKEN)).status_code == 200


def test_beyond_loopback_a_token_is_made_kept_private_and_reused(tmp_path, monkeypatch):
    with closing(socket.socket()) as unheard:
        unheard.bind(("0.0.0.0", 0))
        assert not listener.is_private(unheard)
    # The test itself listens on loopback only.
    monkeypatch.setattr(listener, "is_private", lambda _: False)
    seen = set()
    for _ in range(2):
        with running_host(tmp_path) as host:
            token = (tmp_path / "token").read_text().strip()
            assert httpx.get(f"{host.url}/v1/runs").status_code == 401
            assert httpx.get(f"{host.url}/v1/runs", headers=bearer(token)).status_code == 200
            assert (tmp_path / "agent.token").read_text().strip() == host.agent_token
            assert token not in str(host) and host.agent_token not in str(host)
            seen.add(token)
    assert len(seen) == 1 and len(token) > 40
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("token", "agent.token")} == {0o600}


def test_the_real_agent_sends_over_tls_and_no_token_is_printed(tmp_path, certificate):
    cert, key = certificate
    host = HostProcess(
        tmp_path, "--tls-cert", cert, "--tls-key", key, env={"HEATSOAK_TOKEN": TOKEN}, stderr=subprocess.STDOUT
    )
    with host, httpx.Client(base_url=host.url, verify=ssl.create_default_context(cafile=cert)) as api:
        flags = f"--host {host.url} --ca-file {cert} --token-file {tmp_path}/agent.token --state {tmp_path}/state"
        agent = [sys.executable, "-m", "heatsoak_agent", "run", "--port", "0", "--duration-s", "0.5", *flags.split()]
        subprocess.run(agent, check=True, capture_output=True)
        assert "Secure" in api.post("/v1/session", json={"token": TOKEN}).headers["set-cookie"]
        assert [run["state"] for run in api.get("/v1/runs").json()] == ["finished"]
        api.get(f"/absent?token={TOKEN}")
        printed = host.stop()
    assert TOKEN not in printed and (tmp_path / "agent.token").read_text().strip() not in printed
    assert host.process.returncode == 0


def test_the_documented_proxy_carries_agents_and_browsers(tmp_path, certificate, monkeypatch):
    monkeypatch.setenv("HEATSOAK_TOKEN", TOKEN)
    port = free_port()
    with running_host(tmp_path / "store") as host:
        site = (ROOT / "deploy/host/nginx.conf").read_text()
        for pattern, ours in {
            "listen 443": f"listen 127.0.0.1:{port}",
            r"/etc/\S+/cert.pem": certificate[0],
            r"/etc/\S+/key.pem": certificate[1],
            "http://127.0.0.1:8750": host.url,
        }.items():
            site = re.sub(pattern, str(ours), site)
        folders = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
        (tmp_path / "nginx.conf").write_text(settings)
        url, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=certificate[0])
        command = [program("nginx", "/usr/sbin"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as nginx, httpx.Client(base_url=url, verify=trust) as api:
            try:
                eventually(lambda: answers(api), "nginx answers", 30)
                large = body(batch(0, padding=bytes(2 << 20)))
                assert api.post("/v1/ingest", content=large, headers=bearer(host.agent_token)).status_code == 200
                assert api.get("/v1/runs").status_code == 401
                assert "Secure" in api.post("/v1/session", json={"token": TOKEN}).headers["set-cookie"]
                assert api.delete("/v1/runs/run-1", headers={"Origin": url}).status_code == 204
            finally:
                nginx.terminate()


def answers(api):
    with suppress(httpx.ConnectError):
        return api.get("/healthz").is_success


def test_the_log_is_synced_between_a_batch_and_its_acknowledgement(tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=fsync,fdatasync,pwrite64,sendto,sendmsg"
    strace = [program("strace"), "-D", "-f", "--seccomp-bpf", "-y", "-e", calls, "-o", trace]
    with HostProcess(tmp_path / "store", prefix=strace) as host, open_store(tmp_path / "store") as store:
        for seq in range(3):
            httpx.post(f"{host.url}/v1/ingest", content=body(batch(seq))).raise_for_status()
        assert discovery.running_host(store) == host.url
        host.stop(signal.SIGKILL)
        assert (discovery.running_host(store), store.run("run-1").samples) == (None, 3)
    steps = {r"pwrite64\(.*-wal>": "w", r"sync\(.*-wal>": "s", "HTTP/1.1 200": "A"}
    lines = trace.read_text().splitlines()
    story = "".join(step for line in lines for pattern, step in steps.items() if re.search(pattern, line))
    assert story.count("A") == story.count("wsA") == 3, story


def test_the_host_closes_runs_whose_agents_vanished(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "LOST_AFTER_S", 0.1)
    with running_host(tmp_path) as host:
        host.store.ingest([batch(0)])
        eventually(lambda: host.store.run("run-1").state == "lost", "the run is closed", 30)
