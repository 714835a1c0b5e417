"""What a real browser sends on behalf of another site's page. Every name here resolves to this test's own servers."""

import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from heatsoak.api.access import Access
from support.batches import batch, body
from support.host import running_host
from support.needs import program

PAGE = """
<iframe name="sink"></iframe><form method="post" action="HOST/v1/imports?filename=form.csv" target="sink"></form>
<script src="HOST/v1/devices"></script>
<script>
(async () => {
  await fetch("HOST/v1/ingest", {method: "POST", mode: "no-cors", body: new Uint8Array(BATCH)}).catch(() => {});
  await fetch("HOST/v1/runs/run-1", {method: "DELETE"}).catch(() => {});
  document.title = await fetch("HOST/v1/runs").then(reply => reply.text()).catch(() => "unreadable");
  document.forms[0].submit();
  document.body.append(Object.assign(new Image(), {src: "REBOUND/v1/runs/run-1/series"}));
})();
</script>
"""


def test_forms_scripts_and_rebound_names_are_all_refused(tmp_path, monkeypatch):
    decide, decisions = Access.refusal, {}

    def watched(access, method, path, *rest):
        decisions[method, path] = refusal = decide(access, method, path, *rest)
        return refusal

    monkeypatch.setattr(Access, "refusal", watched)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with running_host(tmp_path / "store") as host, ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        host.store.ingest([batch(0)])
        page = PAGE.replace("HOST", host.url).replace("REBOUND", f"http://other.test:{host.port}")
        (tmp_path / "index.html").write_text(page.replace("BATCH", str(list(body(batch(1))))))
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        names = "--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        flags = ["--headless", "--no-sandbox", "--no-proxy-server", "--dump-dom", "--virtual-time-budget=10000", names]
        url = f"http://other.test:{site.server_port}/"
        browser = [program("chromium"), *flags, f"--user-data-dir={tmp_path / 'profile'}", url]
        shown = subprocess.run(browser, capture_output=True, text=True, check=True).stdout
        site.shutdown()
        assert "<title>unreadable</title>" in shown
        assert host.store.run("run-1").samples == 1
    assert {route: refusal and refusal.status for route, refusal in decisions.items()} == {
        ("GET", "/v1/devices"): 403,
        ("POST", "/v1/ingest"): 403,
        ("OPTIONS", "/v1/runs/run-1"): 403,
        ("GET", "/v1/runs"): 403,
        ("POST", "/v1/imports"): 403,
        ("GET", "/v1/runs/run-1/series"): 403,
    }
