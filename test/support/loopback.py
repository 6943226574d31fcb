"""HTTP servers on the loopback interface, and a proxy that delays and damages what it passes on."""

import re
import socket
import struct
import threading
import time
from collections.abc import Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support.cluster import wait_until


@dataclass
class Request:
    method: str
    target: str  # as it was sent: the escaped path and query
    headers: dict  # names in lower case
    body: bytes
    client_port: int
    status: int | None = None  # of the reply, in the copy that the server keeps

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def without(self, *names):
        return replace(self, headers={k: v for k, v in self.headers.items() if k not in names})


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)  # names in lower case; None leaves one out
    cut_at: int | None = None  # closes after this many bytes; a negative counts from the end
    raw: Iterable[bytes] | None = None  # is sent instead of all the above


RESET = Reply(status=0)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        request = Request(self.command, self.path, headers, body, self.client_address[1])
        reply = self.server.owner.receive(request) if len(body) == length else RESET
        if reply is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            self.connection.close()
            return
        if reply.raw:
            self.close_connection = True
            self.wfile.writelines(reply.raw)
            return
        headers = {"content-length": len(reply.body), **reply.headers}
        lines = [f"{name}: {value}\r\n" for name, value in headers.items() if value is not None]
        head = f"HTTP/1.1 {reply.status} Status\r\n{''.join(lines)}\r\n".encode()
        self.close_connection = reply.cut_at is not None or headers["content-length"] is None
        self.wfile.write((head + (b"" if self.command == "HEAD" else reply.body))[: reply.cut_at])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_CONNECT = serve


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        self.owner.has_failed = True
        super().handle_error(request, client_address)


@dataclass
class _Rule:
    fault: object
    matches: object
    times: int | None
    after: int
    count: int = 0  # of requests that it was applied to


def _matcher(pattern):
    if callable(pattern):
        return pattern
    return lambda request: re.search(pattern, f"{request.method} {request.target}")


class Server:
    """A context manager that answers with `respond(request)`, given or overridden.

    It keeps the requests, adds `latency` seconds to each, and can inject faults.
    """

    def __init__(self, respond=None, tls=None):
        if respond:
            self.respond = respond
        self.requests = []
        self.latency = 0
        self.most_in_flight = 0
        self.has_failed = False
        self.stopping = threading.Event()
        self._in_flight = 0
        self._rules = []
        self._lock = threading.Lock()
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.port = self._listener.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def _accept(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        self._accept()
        return self

    def __exit__(self, *exception):
        self.stopping.set()
        self._listener.shutdown()
        self._listener.server_close()
        assert not self.has_failed, "a handler raised an exception"

    @contextmanager
    def deaf(self, is_full=False):
        """Accepts no connection. The kernel still completes them, unless its queue is full."""
        self._listener.shutdown()
        with socket.socket() as filler:
            if is_full:
                self._listener.socket.listen(0)
                filler.connect(("127.0.0.1", self.port))
            try:
                yield
            finally:
                self._listener.socket.listen(_Listener.request_queue_size)
                self._accept()

    def inject(self, fault, pattern="", times=1, after=0):
        """Lets `fault(server, request)` answer requests whose "METHOD target" the pattern finds.

        The pattern may also be a function of the request. `after` of them pass first, and
        `times=None` is for ever. The result's `count` tells how many.
        """
        self._rules.append(_Rule(fault, _matcher(pattern), times, after))
        return self._rules[-1]

    def heal(self):
        self._rules.clear()

    def settle(self):
        """Waits for the requests that have arrived, which their sender may have abandoned."""
        pending = [request for request in self.requests if request.status is None]
        wait_until(lambda: all(request.status is not None for request in pending))

    def seen(self, pattern=""):
        return list(filter(_matcher(pattern), self.requests))

    def _choose_fault(self, request):
        for rule in self._rules:
            if rule.matches(request):
                if rule.after > 0:
                    rule.after -= 1
                elif rule.count != rule.times:
                    rule.count += 1
                    return rule.fault
        return None

    def receive(self, request):
        kept = replace(request, body=request.body[:65536])
        with self._lock:
            self.requests.append(kept)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
            fault = self._choose_fault(request)
        try:
            time.sleep(self.latency)
            reply = fault(self, request) if fault else self.respond(request)
            kept.status = reply.status
            return reply
        finally:
            with self._lock:
                self._in_flight -= 1


class Proxy(Server):
    """Passes requests on to another loopback server as they are, so signatures still hold."""

    def __init__(self, upstream, tls=None):
        super().__init__(tls=tls)
        self._upstream_address = "127.0.0.1", urlsplit(upstream).port
        self._idle = []

    def __exit__(self, *exception):
        for connection in self._idle:
            connection.close()
        super().__exit__(*exception)

    def _exchange(self, request):
        with self._lock:
            is_reused = bool(self._idle)
            connection = self._idle.pop() if is_reused else HTTPConnection(*self._upstream_address)
        try:
            connection.request(request.method, request.target, request.body, request.headers)
            response = connection.getresponse()
        except ConnectionError:
            connection.close()
            if is_reused:  # it may have been closed while it was idle
                return self._exchange(request)
            raise
        body = response.read()
        self._idle.append(connection)
        return response, body

    def respond(self, request):
        response, body = self._exchange(request)
        headers = {name.lower(): value for name, value in response.getheaders()}
        for name in ("connection", "transfer-encoding"):
            headers.pop(name, None)
        if request.method != "HEAD":
            headers.pop("content-length", None)
        return Reply(response.status, body, headers)


# Faults, for Server.inject.


def answer(status, body=b"", **headers):
    """Answers without acting. In a header's name, "_" stands for "-"."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda server, request: Reply(status, body, headers)


def reset(server, request):
    return RESET


def stall(server, request):
    server.stopping.wait()
    return RESET


def once_in_flight(count):
    """Holds requests until the server has had that many at once."""

    def wait_and_respond(server, request):
        wait_until(lambda: server.most_in_flight >= count, 30)
        return server.respond(request)

    return wait_and_respond


def endless(start, repeated, pause=0):
    """Sends those bytes, status line and all, until the client hangs up."""

    def pieces(server):
        yield start
        while not server.stopping.wait(pause):
            yield repeated

    return lambda server, request: Reply(raw=pieces(server))


def after_acting(fault):
    """Carries the request out, and then lets the fault replace its reply."""

    def act_and_fail(server, request):
        server.respond(request)
        return fault(server, request)

    return act_and_fail


def cut_body(server, request):
    """Closes the connection one byte early."""
    return replace(server.respond(request), cut_at=-1)


def cut_headers(server, request):
    return replace(server.respond(request), cut_at=len("HTTP/1.1 200 Status\r\n"))


def shorten_body(server, request):
    """Sends half of the body, with a Content-Length to match."""
    reply = server.respond(request)
    return replace(reply, body=reply.body[: len(reply.body) // 2])


def shorten_unframed(server, request):
    """Sends half of the body, with no Content-Length."""
    reply = shorten_body(server, request)
    return replace(reply, headers={**reply.headers, "content-length": None})


def ignore_range(server, request):
    return server.respond(request.without("range"))


def shift_range(server, request):
    """Answers with the range that is one byte further on."""
    first, last = map(int, re.findall(r"\d+", request.headers["range"]))
    headers = {**request.headers, "range": f"bytes={first + 1}-{last + 1}"}
    return server.respond(replace(request, headers=headers))
