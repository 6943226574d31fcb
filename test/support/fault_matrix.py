"""Every fault, at every kind of request that a statement makes, once and for ever."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import psycopg

from support import loopback
from support.loopback import after_acting, answer

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
TOKENS = "continuation-token", "pageToken"
LENT_KEY = "LENT"  # the id of storage keys that can be renewed


def pattern_of(name):
    """The name, without what differs between files of one kind."""
    return re.sub(r"\d+", "#", re.sub(UUID, "*", name))


def kind_of(request):
    query = {k: v if k == "prefix" else "" for k, v in request.query.items()}
    is_further_on = not request.headers.get("range", "bytes=0-").startswith("bytes=0-")
    return pattern_of(f"{request.method} {request.path} {query}") + " further on" * is_further_on


def store_error(status, code):
    return answer(status, f"<Error><Code>{code}</Code><Message>Sorry</Message></Error>".encode())


def repeat_page(server, request):
    target = re.sub(f"({'|'.join(TOKENS)})=[^&]*", r"\1=", request.target)
    return server.respond(replace(request, target=target))


def is_write(request):
    return request.method not in ("GET", "HEAD")


def is_for_store(request):
    return request.path.startswith("/bucket/")


def has_body(request):
    return request.method == "GET"


def gets_document(request):
    """One that is made for the reply. A short file would be a damaged one, and not a fault."""
    if is_for_store(request):
        return "list-type" in request.query
    return has_body(request) and request.status == 200 and not request.path.endswith("/")


def is_signed_with(text):
    return lambda request: text in request.headers.get("authorization", "")


@dataclass
class Fault:
    inject: object
    sqlstates: str  # that it may end in
    applies: object = lambda request: True
    is_cured: bool = True  # by a retry, if it happens once
    options: dict = field(default_factory=dict)  # of the foreign server


FAULTS = {
    "reset": Fault(loopback.reset, "08006"),
    "stall": Fault(loopback.stall, "08006", options={"request_timeout": "500 ms"}),
    "cut headers": Fault(loopback.cut_headers, "08006"),
    "cut body": Fault(loopback.cut_body, "08006", has_body),
    "429": Fault(answer(429), "58030"),
    "500": Fault(store_error(500, "InternalError"), "58030"),
    "503": Fault(answer(503, b"<html>"), "58030"),
    "done, then reset": Fault(after_acting(loopback.reset), "08006", is_write),
    "done, then 503": Fault(after_acting(answer(503)), "58030", is_write),
    "done, then 504": Fault(after_acting(answer(504)), "58030", is_write),
    "short range": Fault(loopback.shorten_body, "08006", lambda r: "range" in r.headers),
    "ignored range": Fault(loopback.ignore_range, "", lambda r: "range" in r.headers),
    "short and unframed": Fault(
        loopback.shorten_unframed, "08006", lambda r: is_for_store(r) and r.method == "GET"
    ),
    "short document": Fault(loopback.shorten_body, "58030 28000", gets_document, is_cured=False),
    "repeated page": Fault(
        repeat_page, "58030", lambda r: set(TOKENS) & set(r.query), is_cured=False
    ),
    "expired keys": Fault(store_error(400, "ExpiredToken"), "28000", is_signed_with(LENT_KEY)),
    "expired login": Fault(answer(401), "28000", is_signed_with("DLF4")),
    "expired file": Fault(
        store_error(404, "NoSuchKey"),
        "58P01",
        lambda r: r.method == "GET" and re.search("/(data|manifest)-", r.path),
        is_cured=False,
    ),
}


@dataclass
class Case:
    server: str
    request: loopback.Request  # as it was seen without a fault
    after: int  # earlier ones of its kind
    fault: str
    is_lasting: bool

    def __str__(self):
        lasting = "for ever" if self.is_lasting else "once"
        return f"{self.fault} {lasting} at {self.server} {kind_of(self.request)} +{self.after}"

    @property
    def options(self):
        """Retries would only make a lasting fault slower to report."""
        return FAULTS[self.fault].options | ({"max_retries": 0} if self.is_lasting else {})

    def inject(self, server):
        kind, times = kind_of(self.request), None if self.is_lasting else 1
        fault = FAULTS[self.fault].inject
        return server.inject(fault, lambda request: kind_of(request) == kind, times, self.after)

    def may_fail_with(self, sqlstate):
        fault = FAULTS[self.fault]
        return (self.is_lasting or not fault.is_cured) and sqlstate in fault.sqlstates.split()


def cases_for(name, requests, covered):
    """A kind of request counts once for each status that it was answered with.

    One in the set `covered` gets only the faults that tell whether its errors are passed on.
    """
    earlier, firsts = Counter(), {}
    for request in requests:
        kind = kind_of(request)
        firsts.setdefault((kind, request.status), (request, earlier[kind]))
        earlier[kind] += 1
    cases = [
        Case(name, request, after, label, is_lasting)
        for key, (request, after) in firsts.items()
        for label, fault in FAULTS.items()
        for is_lasting in (False, True)
        if fault.applies(request)
        and (key not in covered or (is_lasting and label in ("reset", "500")))
    ]
    covered.update(firsts)
    return cases


def outcome_of(db, query):
    """The rows and None, or None and the error."""
    try:
        cursor = db.run(query)
        return cursor.fetchall() if cursor.description else [], None
    except psycopg.Error as error:
        return None, error
