"""Paimon's types, written as in its schema files, and random values in test/java's JSON forms."""

import json
import re
import struct
from datetime import date
from decimal import Decimal

INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}
BYTE_STRINGS = ("BINARY", "VARBINARY", "BYTES")
SECOND = 10**9
DAY = 86400 * SECOND


def ltz(precision):
    return f"TIMESTAMP({precision}) WITH LOCAL TIME ZONE"


def array(element):
    return {"type": "ARRAY", "element": element}


def multiset(element):
    return {"type": "MULTISET", "element": element}


def vector(element, length):
    return {"type": "VECTOR", "element": element, "length": length}


def mapping(key, value):
    return {"type": "MAP", "key": key, "value": value}


def row(**fields):
    return {"type": "ROW", "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def spelling(type_):
    return type_ if isinstance(type_, str) else type_["type"]


def kind_of(type_):
    """The type's first word, but LTZ for a timestamp with local time zone."""
    text = spelling(type_)
    return "LTZ" if "LOCAL TIME ZONE" in text else re.match(r"[A-Z]+", text).group()


def arguments_of(type_):
    return [int(number) for number in re.findall(r"\d+", spelling(type_))]


def entry_types(type_):
    """The key and value types of a MAP or MULTISET."""
    return (type_["key"], type_["value"]) if "key" in type_ else (type_["element"], "INT NOT NULL")


def epoch_day(year, month, day):
    return (date(year, month, day) - date(1970, 1, 1)).days


def float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def scalar_types(max_precision=9):
    """Each scalar type, at every size where some format changes its representation."""
    precisions = range(max_precision + 1)
    return [
        "BOOLEAN",
        *INTEGER_BITS,
        "FLOAT",
        "DOUBLE",
        *(f"DECIMAL({p}, {s})" for p, s in [(1, 0), (5, 5), (9, 2), (10, 2), (18, 6), (19, 0)]),
        *(f"DECIMAL({p}, {s})" for p, s in [(25, 10), (38, 0), (38, 18), (38, 38)]),
        *("CHAR(5)", "VARCHAR(12)", "STRING", "BINARY(4)", "VARBINARY(9)", "BYTES"),
        *("DATE", "TIME(0)", "TIME(3)"),
        *(f"TIMESTAMP({p})" for p in precisions),
        *(ltz(p) for p in precisions),
    ]


class Generator:
    """Random types and values that favour the edges of each type."""

    WORDS = ["", " ", "a", "B", "é", "z", "a b ", "東京", "😀", "\uffff", 'q"\\', "x,y", "\t\n"]
    SPECIAL_FLOATS = ["NaN", "Infinity", "-Infinity", "0.0", "-0.0", "1.0", "-1.5"]
    FLOAT_LIMITS = {"FLOAT": ["1.4E-45", "3.4028235E38"], "DOUBLE": ["4.9E-324", "1.797E308"]}
    # Around the Gregorian reform, the epoch, ORC's epoch, and both ends of 64-bit nanoseconds.
    DAYS = [
        epoch_day(*day)
        for day in [(2, 1, 1), (1000, 3, 1), (1582, 10, 4), (1582, 10, 15), (1677, 9, 21)]
        + [(1969, 12, 31), (1970, 1, 1), (2014, 12, 31), (2024, 2, 29), (2262, 4, 12)]
        + [(9999, 12, 29)]
    ]

    def __init__(self, random, max_precision=9, first_year=1, multisets=True):
        self.random = random
        self.multisets = multisets
        # Java's lookup passes a key's only record through the merge engine for the changelog, but
        # for the table only if it rewrites the file. This leaves out what would show that.
        self.avoids_lone_changes = False
        self.max_precision = max_precision
        self._days = [day for day in self.DAYS if day >= epoch_day(first_year, 1, 1)]
        self._usual_days = range(epoch_day(max(first_year, 1950), 1, 1), epoch_day(2050, 1, 1))

    def chance(self, probability):
        return self.random.random() < probability

    def scalar_type(self, without=()):
        types = [t for t in scalar_types(self.max_precision) if kind_of(t) not in without]
        kind = self.random.choice(sorted({kind_of(t) for t in types}))
        return self.random.choice([t for t in types if kind_of(t) == kind])

    def type(self, depth=3):
        if depth == 0 or self.chance(0.6):
            return self.scalar_type()
        # Java compares byte arrays by identity, and jsonb cannot tell the key -0 from the key 0.
        key = self.scalar_type(without=(*BYTE_STRINGS, "FLOAT", "DOUBLE", "CHAR"))
        match self.random.randrange(7 if self.multisets else 6):
            case 0 | 1:
                return array(self.type(depth - 1))
            case 2 | 3:
                count = self.random.randint(1, 3)
                return row(**{f"f{i}": self.type(depth - 1) for i in range(count)})
            case 4 | 5:
                return mapping(key, self.type(depth - 1))
            case _:
                return multiset(key)

    def value(self, type_, nulls=0.15):
        if not spelling(type_).endswith("NOT NULL") and self.chance(nulls):
            return None
        kind, sizes, random = kind_of(type_), arguments_of(type_), self.random
        match kind:
            case "BOOLEAN":
                return self.chance(0.5)
            case "TINYINT" | "SMALLINT" | "INT" | "BIGINT":
                limit = 2 ** (INTEGER_BITS[kind] - 1)
                return self._integer(-limit, limit - 1)
            case "FLOAT" | "DOUBLE":
                if self.chance(0.3):
                    return random.choice(self.SPECIAL_FLOATS + self.FLOAT_LIMITS[kind])
                return repr(random.uniform(-1, 1) * 10.0 ** random.randint(-6, 20))
            case "DECIMAL":
                limit = 10 ** sizes[0] - 1
                return f"{Decimal(f'{self._integer(-limit, limit)}E-{sizes[1]}'):f}"
            case "CHAR" | "VARCHAR" | "STRING":
                text = "".join(random.choices(self.WORDS, k=random.choice([1, 1, 2, 5, 14])))
                return text[: sizes[0]] if sizes else text
            case "BINARY":
                return random.randbytes(sizes[0]).hex()
            case "VARBINARY" | "BYTES" | "BLOB":
                return random.randbytes(random.randint(0, sizes[0] if sizes else 24)).hex()
            case "DATE":
                return self._day()
            case "TIME":
                return self._time_of_day(sizes[0]) // 10**6
            case "TIMESTAMP" | "LTZ":
                return self._day() * DAY + self._time_of_day(sizes[0])
            case "VARIANT":
                return json.dumps(self.document())
            case "VECTOR":
                return [self.value(type_["element"], 0) for _ in range(type_["length"])]
            case "ARRAY":
                return [self.value(type_["element"]) for _ in range(random.randrange(4))]
            case "ROW":
                return [self.value(field["type"]) for field in type_["fields"]]
            case "MAP":
                return [[key, self.value(type_["value"])] for key in self._keys(type_["key"])]
            case "MULTISET":
                return [[key, random.randint(1, 5)] for key in self._keys(type_["element"])]
        raise ValueError(type_)

    def document(self, depth=3):
        """JSON whose keys mostly keep one type, so that a writer finds something to shred."""
        random = self.random
        scalars = {
            "n": lambda: self._integer(-(2**63), 2**63 - 1),
            "s": lambda: self.value("STRING", 0) * random.choice([1, 30]),
            "b": lambda: self.chance(0.5),
            "d": lambda: random.choice([1.25, -0.001, 1e300, 12345.678]),
            "é": lambda: None,
        }
        if depth == 0 or self.chance(0.2):
            return random.choice(list(scalars.values()))()
        keys = random.sample(list(scalars), random.randrange(5))
        result = {k: scalars[k]() if self.chance(0.8) else self.document(depth - 1) for k in keys}
        if self.chance(0.5):
            result["list"] = [self.document(depth - 1) for _ in range(random.randrange(3))]
        return result

    def _integer(self, low, high):
        random = self.random
        if self.chance(0.2):
            return random.choice([low, high, 0, -1])
        magnitude = random.getrandbits(random.randint(1, high.bit_length()))
        return max(low, min(high, random.choice([-1, 1]) * magnitude))

    def _day(self):
        return self.random.choice(self._days if self.chance(0.4) else self._usual_days)

    def _time_of_day(self, precision):
        nanoseconds = self.random.choice([0, DAY - 1, *self.random.sample(range(DAY), 4)])
        return nanoseconds - nanoseconds % 10 ** (9 - precision)

    def _keys(self, type_):
        keys = [self.value(type_, 0) for _ in range(self.random.randrange(4))]
        # Keys that differ only in nanoseconds are one key to PostgreSQL.
        is_timestamp = kind_of(type_) in ("TIMESTAMP", "LTZ")
        return list({json.dumps(k // 1000 if is_timestamp else k): k for k in keys}.values())
