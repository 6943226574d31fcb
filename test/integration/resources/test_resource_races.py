"""Sixteen connections change one resource while others stream it, and backends are killed."""

import hashlib
import itertools
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from support.loopback import Proxy
from support.resources import make_site

WRITERS, READERS = 16, 4
ROUNDS = int(os.environ.get("PAIMON_ROUNDS", 1))
RESOURCE = "'lake', 'ml', 'm'"
TERMINATED = "57P01"


def content_of(number):
    """It starts with its number, so a reader can tell whether it is whole."""
    return number.to_bytes(4) + random.Random(number).randbytes(number * 7919 % 150_000)


class Race:
    def __init__(self, site, connect, server):
        self.site, self.connect = site, connect
        self.server = server  # that gets the changes, if any does
        self.numbers = itertools.count(1)
        self.done = Counter()
        self.seen = {}  # the URI and checksum of each version that was ever listed
        self.stored = []  # the URIs that put_resource returned
        self.pids = {}
        self.is_over = False

    def list_versions(self, db):
        rows = db.rows(
            f"SELECT version, uri, sha256, is_current FROM paimon.resource_versions({RESOURCE})"
        )
        assert [row[3] for row in rows] == [False] * (len(rows) - 1) + [True]
        for version, *file, _ in rows:
            assert self.seen.setdefault(version, file) == file and all(file)
        self.done["expiry seen"] += len(rows) < rows[-1][0]
        return [row[0] for row in rows]

    def put(self, db):
        put = f"SELECT uri FROM paimon.put_resource({RESOURCE}, 'file', %b, replace => true)"
        self.stored.append(db.value(put, content_of(next(self.numbers))))

    def with_a_version(self, db, call):
        try:
            db.run(f"SELECT paimon.{call}", random.choice(self.list_versions(db)))
        except psycopg.errors.UndefinedObject as error:
            assert "has no version" in str(error)  # it has just expired

    def alias(self, db):
        self.with_a_version(db, f"set_resource_alias({RESOURCE}, 'prod', %s)")

    def restore(self, db):
        self.with_a_version(db, f"restore_resource({RESOURCE}, %s)")

    def expire(self, db):
        last = self.list_versions(db)[-1]
        # Only versions that were seen may go, or the test could not tell whether they were there.
        newer = (
            f"SELECT created_at FROM paimon.resource_versions({RESOURCE}) WHERE version <= {last}"
        )
        expire = f"paimon.expire_resource_versions({RESOURCE}, 2, coalesce(max, '-infinity'))"
        db.run(f"SELECT FROM (SELECT max(created_at) FROM ({newer}) n) m, {expire}")

    def stream(self, db):
        name = random.choice(["m", "m@prod"])
        try:
            chunks = db.column(
                "SELECT chunk FROM paimon.stream_resource('lake', 'ml', %s, 50000)", name
            )
        except psycopg.errors.UndefinedFile as error:
            # An object, unlike an open file, is gone for a slow reader once its version expires.
            listed = db.column(f"SELECT uri FROM paimon.resource_versions({RESOURCE})")
            assert self.site.bucket and not any(uri in str(error) for uri in listed), error
            return
        content = b"".join(chunks)
        assert content == content_of(int.from_bytes(content[:4]))
        time.sleep(0.05)  # or the readers would leave the writers no processor

    def attempt(self, action, db):
        try:
            action(db)
            self.done[action.__name__] += 1
        except psycopg.errors.SerializationFailure as error:
            assert re.search("gave up waiting for lock|too slow for a change", str(error))

    def work(self, worker):
        changes = [self.put, self.put, self.alias, self.restore, self.expire]
        while not self.is_over:
            db = self.connect()
            self.pids[worker] = db.info.backend_pid
            try:
                while not self.is_over:
                    action = random.choice(changes) if worker < WRITERS else self.stream
                    self.attempt(action, db)
            except psycopg.OperationalError as error:
                if error.sqlstate not in (TERMINATED, None):
                    raise

    def lock_holder(self):
        """The process that holds the lock, and the lock's name; or Nones."""
        site = self.site
        name = "kept/.history/ml/m.lock" if site.rest else ".resources/ml/m.lock"
        with suppress(
            FileNotFoundError, *([site.bucket.client.exceptions.NoSuchKey] if site.bucket else [])
        ):
            stamp = (
                site.bucket.get(f"warehouse/{name}")
                if site.bucket
                else Path(site.root, name).read_bytes()
            )
            return int(stamp.split()[0].partition(b"/")[2]), name
        return None, None

    def kill(self):
        """Half of the time, the lock's holder. A dead one's lock is removed, to save waiting."""
        db, (holder, _) = self.site.db, self.lock_holder()
        victim = (
            holder if holder and random.random() < 0.5 else random.choice([*self.pids.values()])
        )
        # On a slow machine, kills by the clock alone would let no change finish.
        changes = self.done["put"] + self.done["alias"] + self.done["restore"]
        if victim in self.pids.values() and self.done["kill"] <= changes:
            db.run("SELECT pg_terminate_backend(%s, 60000)", victim)
            self.done["kill"] += 1
        self.remove_lock_of_the_dead()

    def remove_lock_of_the_dead(self):
        holder, name = self.lock_holder()
        is_alive = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = %s)"
        if not holder or self.site.db.value(is_alive, holder):
            return
        if self.server:
            time.sleep(0.2)  # for a request that it had sent to arrive
            self.server.settle()
        if self.lock_holder()[0] == holder:
            if bucket := self.site.bucket:
                bucket.client.delete_object(Bucket=bucket.name, Key=f"warehouse/{name}")
            else:
                (self.site.directory / name).unlink()


@pytest.mark.parametrize("kind", ["filesystem", "filesystem-s3", "rest"])
def test_versions_survive_races_and_kills(request, connect, serve, kind):
    site = make_site(request, kind)
    server = site.rest
    if site.bucket:
        server = serve(Proxy(site.bucket.server.url))
        site.db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", server.url)
    race = Race(site, connect, server)
    race.put(site.db)
    race.alias(site.db)
    wanted = Counter(put=5, alias=2, restore=2, expire=5, stream=20, kill=8)
    wanted["expiry seen"] = 1

    with ThreadPoolExecutor(WRITERS + READERS) as pool:
        workers = [pool.submit(race.work, worker) for worker in range(WRITERS + READERS)]
        try:
            while not any(worker.done() for worker in workers) and any(
                race.done[action] < count * ROUNDS for action, count in wanted.items()
            ):
                time.sleep(0.1)
                if race.pids:
                    race.kill()
        finally:
            race.is_over = True
            while not all(worker.done() for worker in workers):
                time.sleep(0.1)
                race.remove_lock_of_the_dead()
        for worker in workers:
            worker.result()

    listed = race.list_versions(site.db)
    assert sorted(race.seen) == list(range(1, listed[-1] + 1))
    assert len(listed) < len(race.seen)
    assert set(race.stored) <= {uri for uri, _ in race.seen.values()}
    for version in listed:
        assert hashlib.sha256(site.read(f"m@{version}")).hexdigest() == race.seen[version][1]
