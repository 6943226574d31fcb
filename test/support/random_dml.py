"""Random statements that write to a table from WITH queries, triggers and functions.

Each text has "{t}" for the table, whose rows must be scanned in the order of their keys.
"""

KEYS = 12

FUNCTIONS = """
CREATE TABLE audit_{t} (what text);

CREATE FUNCTION next_{t}() RETURNS int LANGUAGE plpgsql AS
    'BEGIN RETURN (SELECT coalesce(max(v), 0) % 1000 + 1 FROM {t}); END';

CREATE FUNCTION total_{t}(int) RETURNS int STABLE LANGUAGE plpgsql AS
    'BEGIN RETURN (SELECT sum(v) % 1000 FROM {t} WHERE id <> $1); END';

CREATE FUNCTION run_{t}(command text, undone bool) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE command;
    IF undone THEN RAISE division_by_zero; END IF;
    RETURN 1;
EXCEPTION WHEN division_by_zero THEN RETURN 0;
END $$;

-- Its arguments are the key for which it acts, a command, and whether that is rolled back.
CREATE FUNCTION act_{t}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_trigger_depth() = 1 AND coalesce(NEW.id, OLD.id) = TG_ARGV[0]::int THEN
        PERFORM run_{t}(TG_ARGV[1], TG_ARGV[2]::bool);
        INSERT INTO audit_{t} SELECT concat(TG_WHEN, TG_OP, OLD, NEW, sum(v)) FROM {t};
    END IF;
    RETURN coalesce(NEW, OLD);
END $$
"""


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Generator:
    def __init__(self, random):
        self.random = random

    def key(self):
        return self.random.randint(1, KEYS)

    def condition(self):
        key = self.key()
        return self.random.choice(
            [f"id = {key}", f"id <= {key}", f"id % 3 = {key % 3}", f"v % 2 = {key % 2}", "true"]
        )

    def insert(self, value="g"):
        """It adds only missing keys, since a heap would not replace a row."""
        return (
            f"INSERT INTO {{t}} SELECT g, {value}, to_jsonb(g) FROM generate_series("
            f"{self.key()}, {KEYS}, {self.random.randint(1, 4)}) g"
            " WHERE g NOT IN (SELECT id FROM {t}) ORDER BY g"
        )

    def simple(self):
        number = self.random.randint(1, 9)
        return self.random.choice(
            [
                f"UPDATE {{t}} SET v = v + {number} WHERE {self.condition()}",
                f"UPDATE {{t}} SET j = to_jsonb(v) WHERE {self.condition()}",
                f"UPDATE {{t}} SET v = {number} WHERE id = {self.key()}",
                f"DELETE FROM {{t}} WHERE id = {self.key()}",
                f"DELETE FROM {{t}} WHERE id % 4 = {number % 4}",
                self.insert(),
            ]
        )

    def call(self, key):
        run = f"run_{{t}}({quoted(self.simple())}, {self.random.random() < 0.3})"
        once = f"CASE WHEN {key} = {self.key()} THEN {run} ELSE 1 END"
        total = f"total_{{t}}({key})"
        return self.random.choice(["next_{t}()", total, "next_{t}() + " + total, once])

    def statement(self):
        first, second = self.simple(), self.simple()
        twice = f"generate_series(1, {2 * KEYS}) n WHERE id = n / 2 AND {self.condition()}"
        text = self.random.choice(
            [
                first,
                self.insert(self.call("g")),
                f"UPDATE {{t}} SET v = {self.call('id')} WHERE {self.condition()}",
                f"UPDATE {{t}} SET j = to_jsonb({self.call('id')}) WHERE {self.condition()}",
                f"DELETE FROM {{t}} WHERE {self.call('id')} % 2 = 0",
                f"UPDATE {{t}} SET v = v + 1 FROM {twice}",
                f"WITH w AS ({first} RETURNING 1) {second}",
                f"WITH w AS ({first} RETURNING 1) UPDATE {{t}} SET v = (SELECT count(*) FROM w)",
                f"WITH w AS (DELETE FROM {{t}} WHERE {self.condition()} RETURNING *)"
                " INSERT INTO {t} SELECT id, v + 1, j FROM w ORDER BY id",
            ]
        )
        return text + " RETURNING id, v, j"

    def trigger(self):
        when = self.random.choice(["BEFORE", "AFTER"])
        event = self.random.choice(["UPDATE", "DELETE", "INSERT", "UPDATE OR DELETE"])
        arguments = f"{self.key()}, {quoted(self.simple())}, {self.random.random() < 0.3}"
        return (
            f"CREATE OR REPLACE TRIGGER act {when} {event} ON {{t}}"
            f" FOR EACH ROW EXECUTE FUNCTION act_{{t}}({arguments})"
        )
