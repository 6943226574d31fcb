"""Random joins, groupings, top-N queries and correlated subqueries.

They read {a}, of thousands of rows, {b}, of hundreds, and the local table "small". Each has the
columns of random_queries.py, and those below. None can fail, and each has just one right answer.
"""

from support.random_queries import COLUMNS, condition, random_values

TYPES = {"id": "BIGINT", "part": "INT", "k": "INT", "sparse": "BIGINT", "tag": "STRING"} | {
    name: type_ for name, (type_, _) in COLUMNS.items()
}

# Keys that pair a row with few others, and keys that pair it with many.
FINE_KEYS = [
    ("id", "id"),
    ("k", "k"),
    ("k", "id"),
    ("id", "k"),
    ("sparse", "sparse"),
    ("tag", "tag"),
    ("k + 1", "k"),
    ("k::numeric", "id"),
    ("k::float8", "k::float4"),
    ("tag COLLATE any_case", "tag"),
    ("k * 0.50", "k * 0.5"),
]
COARSE_KEYS = [(name, name) for name in COLUMNS] + [
    ("small", "big"),
    ("day", "day + CASE WHEN {t}.flag THEN 0 ELSE 1 END"),
    ("stamp", "stamp + CASE WHEN {t}.flag THEN interval '0' END"),
    ("single", "dbl"),
    ("price", "wide"),
    ("word COLLATE any_case", "word"),
    ("word::char(3)", "word::char(4)"),
]
MIXED_SCALES = "CASE WHEN {t}.flag THEN {t}.price ELSE {t}.n END"


def random_row(rng, id_):
    k = None if rng.random() < 0.05 else rng.randrange(1500)
    return {
        "id": id_,
        "part": id_ % 3,
        "k": k,
        "sparse": k and k * 2_654_435_761_123 % 2**62 - 2**61,
        "tag": f"{rng.choice(['tag', 'Tag'])} {k} " + "x" * (k % 40) if k else None,
    } | random_values(rng)


def column(rng, t):
    return f"{t}.{rng.choice(list(TYPES))}"


def source(rng, table, alias):
    where = rng.choice(
        ["true", "true", "true", "id < 0", "id % 50 = 3", "k < 9", condition(rng, 1)]
    )
    return f"(SELECT *, 7 AS seven FROM {table} WHERE {where}) {alias}"


def equality(rng, left, right):
    keys = [rng.choice(FINE_KEYS), *rng.sample(COARSE_KEYS, rng.choice([0, 0, 1, 2]))]
    if rng.random() < 0.15:
        keys = [rng.choice(COARSE_KEYS), ("id % 200", "id % 200")]
    return " AND ".join(f"{left}.{x} = {right}.{y}" for x, y in keys).replace("{t}", right)


def match(rng, left, right):
    extra = ["true", "true", f"{left}.n < {right}.n", f"{left}.flag", f"{right}.word <> 'a'"]
    if rng.random() < 0.1:
        return f"{left}.k BETWEEN {right}.k AND {right}.k + 2 AND {right}.id < 40"
    return f"{equality(rng, left, right)} AND {rng.choice(extra)}"


def aggregate(rng, t):
    exact = rng.choice(["small", "n", "big", "price", "wide", "k"])
    number = rng.choice([f"{t}.{exact}", f"{t}.{exact}", f"{t}.price * {t}.n", MIXED_SCALES])
    ordered = rng.choice(["tag", "word COLLATE english", "stamp", "day", "clock", "wide", "dbl"])
    spread = rng.choice(["var_pop", "var_samp", "stddev", "stddev_pop"])
    only = rng.choice(["", "", "", f"FILTER (WHERE {t}.n > 0)"])
    return rng.choice(
        [
            f"count(*) {only}",
            f"count({column(rng, t)}) {only}",
            f"count(DISTINCT {column(rng, t)}) {only}",
            f"count(DISTINCT {rng.choice([f'{t}.tag COLLATE any_case', MIXED_SCALES])})",
            f"{rng.choice(['sum', 'avg'])}({number}) {only}",
            f"{rng.choice(['sum', 'avg'])}(DISTINCT {t}.{exact})",
            f"{rng.choice(['sum', 'avg'])}({t}.{rng.choice(['single', 'dbl'])}) {only}",
            f"sum(CASE WHEN {t}.small <> 0 THEN 1000 / {t}.small END)",
            f"sum(1000 / {t}.small) FILTER (WHERE {t}.small <> 0)",
            f"sum(CASE WHEN {t}.id % 499 = 0 THEN 'NaN' ELSE {t}.price END)",
            f"avg({t}.clock - time '01:00')",
            f"{rng.choice(['min', 'max'])}({t}.{ordered}) {only}",
            f"{spread}({number}) {only}",
            f"({spread}({t}.dbl))::float4",
            f"{rng.choice(['bool_and', 'bool_or'])}({t}.flag) {only}",
            f"bit_or({t}.n)",
        ]
    ).replace("{t}", t)


def group_key(rng, t):
    return rng.choice(
        [column(rng, t), column(rng, t), f"{t}.k", f"{t}.tag", f"{t}.id % 7", f"{t}.stamp::date"]
    )


def summary(rng, tables, rest):
    """Groups the rows of a FROM clause."""
    keys = list(dict.fromkeys(group_key(rng, rng.choice(tables)) for _ in range(rng.randrange(4))))
    outputs = keys + [aggregate(rng, rng.choice(tables)) for _ in range(rng.randint(not keys, 3))]
    grouping = ", ".join(keys)
    if keys and rng.random() < 0.3:
        outputs.append(f"grouping({grouping})")
        sets = f"GROUPING SETS (({keys[0]}), ({keys[-1]}), ())"
        grouping = rng.choice([f"ROLLUP ({grouping})", f"CUBE ({grouping})", f"{grouping}, {sets}"])
    elif keys and rng.random() < 0.15:
        # Any of the equal values may stand for these, so they are not shown.
        hidden = rng.choice(["{t}.word COLLATE any_case", MIXED_SCALES])
        grouping += ", " + hidden.replace("{t}", tables[0])
    having = rng.choice(["", "", "", "HAVING count(*) > 2", f"HAVING sum({tables[0]}.price) < 0"])
    return f"SELECT {', '.join(outputs)} FROM {rest} {grouping and 'GROUP BY'} {grouping} {having}"


def grouping(rng):
    if rng.random() < 0.15:
        return f"SELECT DISTINCT {group_key(rng, 'x')}, x.flag FROM {source(rng, '{a}', 'x')}"
    table = rng.choice(["{a}", "{a}", "(TABLE {a} UNION ALL TABLE {b} UNION ALL TABLE small) u"])
    return summary(rng, ["x"], source(rng, table, "x"))


def join(rng):
    tables = rng.choice([["{a}", "{b}"], ["{b}", "{a}"], ["{a}", "small"], ["small", "{a}"]])
    rest, aliases = source(rng, tables[0], "x"), ["x"]
    for table, alias in zip([tables[1], "{b}"], "yz"[: rng.choice([1, 1, 2])], strict=False):
        kind = rng.choice(["INNER", "INNER", "LEFT", "RIGHT", "FULL"])
        on = (equality if kind == "FULL" else match)(rng, rng.choice(aliases), alias)
        rest += f" {kind} JOIN {source(rng, table, alias)} ON {on}"
        aliases.append(alias)
    rest += " WHERE " + rng.choice(["true", "true", "y.id IS NULL OR x.n > y.n", "x.k <> y.k"])
    if rng.random() < 0.5:
        return summary(rng, aliases, rest)
    outputs = [column(rng, rng.choice(aliases)) for _ in range(3)]
    return f"SELECT {', '.join(outputs)}, {MIXED_SCALES.replace('{t}', 'y')} FROM {rest}"


def semi_join(rng):
    outer, inner = rng.sample(["{a}", "{b}", "small"], 2)
    return (
        f"SELECT x.id, {column(rng, 'x')} FROM {source(rng, outer, 'x')}"
        f" WHERE {rng.choice(['', 'NOT'])} EXISTS"
        f" (SELECT FROM {source(rng, inner, 'y')} WHERE {match(rng, 'x', 'y')})"
    )


def top_n(rng):
    def order(key):
        return f"{key} {rng.choice(['', 'DESC'])} {rng.choice(['', 'NULLS FIRST', 'NULLS LAST'])}"

    keys = [column(rng, "x"), column(rng, "x"), "x.id", "x.word COLLATE any_case", MIXED_SCALES]
    keys = ", ".join(order(key) for key in rng.sample(keys, rng.choice([1, 2]))).replace("{t}", "x")
    count = rng.choice([1, 3, 40, 300])
    rest = rng.choice(
        [f", x.id LIMIT {count} OFFSET {rng.choice([0, 5])}", f"FETCH FIRST {count} ROWS WITH TIES"]
    )
    return f"SELECT x.id, {column(rng, 'x')} FROM {source(rng, '{a}', 'x')} ORDER BY {keys} {rest}"


def correlated(rng):
    on = rng.choice(
        [
            match(rng, "x", "y"),
            "y.k = x.k",
            "y.tag = x.tag AND y.n > 0",
            "y.id < x.k",
            "y.word = x.word",
        ]
    )
    inner = rng.choice(["{a} y", "{a} y", "{a} y JOIN {b} z ON z.k = y.k"])
    return f"SELECT x.id, (SELECT {aggregate(rng, 'y')} FROM {inner} WHERE {on}) FROM small x"


SHAPES = [grouping, join, semi_join, top_n, correlated]
