"""Subscriptions whose target should equal a batch read of their source."""

from collections import Counter

from support.cluster import wait_until


def call(db, function, *arguments, **named):
    """Calls a function of the schema paimon."""
    items = ["%s"] * len(arguments) + [f"{name} => %s" for name in named]
    return db.value(f"SELECT paimon.{function}({', '.join(items)})", *arguments, *named.values())


def deleted(entry):
    """The manifest entry that deletes an entry's file."""
    return entry | {"_KIND": 1}


class Subscription:
    """Feeds SOURCE_copy, which it creates unless told not to. It starts disabled by default."""

    def __init__(self, db, source, key=(), create_target=True, **settings):
        self.db, self.source, self.name = db, source, source.strip('"')
        self.target = f"{self.name}_copy"
        if create_target:
            constraint = f", PRIMARY KEY ({', '.join(key)})" if key else ""
            db.run(f"CREATE TABLE {self.target} (LIKE {source}{constraint})")
        defaults = {"enabled": False, "scan_interval": "50 ms"}
        call(db, "create_subscription", self.name, source, self.target, **defaults | settings)

    def alter(self, **settings):
        call(self.db, "alter_subscription", self.name, **settings)

    def reload(self):
        call(self.db, "reload_subscription", self.name)

    def sync(self):
        self.db.run("CALL paimon.sync(%s)", self.name)

    def sync_fails(self, sqlstate, pattern):
        self.db.fails(sqlstate, pattern, "CALL paimon.sync(%s)", self.name)

    def status(self, column):
        query = f"SELECT {column} FROM paimon.subscription_status WHERE name = %s"
        return self.db.value(query, self.name)

    def rows(self, select="*"):
        return self.db.rows(f"SELECT {select} FROM {self.target} ORDER BY 1")

    def assert_equal(self):
        source, target = (
            Counter(self.db.column(f"SELECT whole::text FROM {name} AS whole"))
            for name in (self.source, self.target)
        )
        assert target == source, f"extra: {target - source}\nmissing: {source - target}"

    def check(self):
        self.sync()
        self.assert_equal()

    def wait(self):
        """Waits for the background workers to catch up, and compares."""
        latest = call(self.db, "current_snapshot", self.source)
        wait_until(lambda: self.status(f"applied_snapshot = {latest} OR state = 'stopped'"), 120)
        assert self.status("state") != "stopped", self.status("last_error")
        self.assert_equal()
