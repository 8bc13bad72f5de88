"""What the Zendesk and Slack stand-ins share: a loopback server, queued faults and a movable clock."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes


@dataclass
class Fault:
    status: int | None  # None: the connection closes with no answer
    body: object = ""
    headers: dict = field(default_factory=dict)
    method: str | None = None
    committed: bool = False  # the request takes effect first
    hang: bool = False
    times: float = 1


class LoopbackServer:
    def __init__(self):
        self.requests = []
        self.after_commit = lambda: None  # called before a `committed` fault answers
        self._faults, self._ahead = [], 0
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def now(self):
        return time.time() + self._ahead

    def advance(self, seconds):
        self._ahead += seconds

    def fail(self, status, body="", *, retry_after=None, **options):
        """Answer the next request (of `method`, `times` times) with this."""
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self._faults.append(Fault(status, body, headers, **options))

    def drop_answer(self, **options):
        """Carry out the next POST, then close the connection."""
        self._faults.append(Fault(None, method="POST", committed=True, **options))

    def mend(self):
        self._faults.clear()

    def answer(self, request):
        """The vendor's status, body and headers."""
        raise NotImplementedError

    def _serve(self, request):
        with self._lock:
            self.requests.append(request)
            fault = next((f for f in self._faults if f.times > 0 and f.method in (None, request.method)), None)
            if fault is None:
                return self.answer(request)
            fault.times -= 1
            if fault.committed:
                self.answer(request)
                self.after_commit()
        if fault.hang:
            self._closing.wait(30)
        return fault.status, fault.body, fault.headers


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        url, stand_in = urlsplit(self.path), self.server.stand_in
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent)
        status, body, headers = stand_in._serve(request)
        if status is None:
            return
        kind, text = ("text/html", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        usual = {"Date": formatdate(stand_in.now(), usegmt=True), "Content-Type": kind}
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in {**usual, "Content-Length": len(text.encode()), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    do_GET = do_POST


def share_clock(monkeypatch, server):
    """Make the connectors' pauses and the desk's key ages and back-offs follow `server.advance`."""
    clock = SimpleNamespace(**vars(time) | {"time": server.now, "monotonic": server.now, "sleep": server.advance})
    for module in ("connectors.client", "tools.execute", "tools.retry"):
        monkeypatch.setattr(f"deskhand.{module}.time", clock)
