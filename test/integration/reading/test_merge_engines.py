"""The merge engines, against cases worked out from Paimon's documentation and against models."""

import random
import struct
from decimal import ROUND_HALF_UP, Context, Decimal

import pytest
from pyroaring import BitMap

from support.table_builder import array, mapping, record, row

NESTED = array(row(id="INT", name="STRING", seen="INT"))
STAMPED = mapping("STRING", row(value="INT", at="STRING"))


class Retract:
    def __init__(self, value):
        self.value = value


def aggregated(build, function, type_, inputs, options=None):
    """A table with one key, each of whose records is in a file of its own."""
    options = {"aggregate-function": function} | (options or {})
    options = {f"fields.v.{name}": value for name, value in options.items()}
    table = build(
        {"k": "INT", "v": type_}, ["k"], options={"merge-engine": "aggregation"} | options
    )
    records = [record("-U", 1, v.value) if isinstance(v, Retract) else (1, v) for v in inputs]
    table.commit(*(table.data_file([item]) for item in records))
    return table


def nested(*rows):
    return [dict(zip(("id", "name", "seen"), row, strict=True)) for row in rows]


def stamped(**entries):
    return {key: pair and {"value": pair[0], "at": pair[1]} for key, pair in entries.items()}


def decimals(*texts):
    return [Decimal(text) for text in texts]


DISTINCT = {"distinct": "true"}
KEYED = {"nested-key": "id"}

# Function, type, options, inputs, result
AGGREGATES = [
    ("sum", "INT", {}, [1, None, 5, Retract(2), Retract(None)], 4),
    ("sum", "BIGINT", {}, [Retract(3), Retract(4)], -7),
    ("sum", "TINYINT", {}, [127, 1], -128),
    ("sum", "FLOAT", {}, [16777216.0, 1.0, 1.0, -16777216.0], 0.0),
    ("sum", "DOUBLE", {}, [None, None], None),
    ("sum", "DECIMAL(10, 2)", {}, decimals("0.01", "-7.50"), Decimal("-7.49")),
    ("sum", "DECIMAL(38, 0)", {}, decimals("9" * 38, "9" * 38), None),
    ("product", "INT", {}, [7, None, -3, Retract(2)], -10),
    ("product", "INT", {}, [Retract(2), 5], 5),
    ("product", "BIGINT", {}, [2**62, 2], -(2**63)),
    ("product", "DOUBLE", {}, [1.5, 4.0, Retract(8.0)], 0.75),
    ("product", "DECIMAL(6, 2)", {}, decimals("-0.05", "0.10"), Decimal("-0.01")),
    ("product", "DECIMAL(6, 2)", {}, [Decimal("1.00"), Retract(Decimal("8.00"))], Decimal("0.13")),
    ("product", "DECIMAL(6, 2)", {}, decimals("100.00", "100.00"), None),
    ("min", "STRING", {}, ["é", None, "a", "B"], "B"),
    ("max", "STRING", {}, ["z", "é", None], "é"),
    ("max", "DOUBLE", {}, [-1.0, float("inf"), 2.0], float("inf")),
    ("max", "INT", {"ignore-retract": "true"}, [3, Retract(3), 2], 3),
    ("bool_and", "BOOLEAN", {}, [True, None, False, True], False),
    ("bool_or", "BOOLEAN", {}, [False, True, None, False], True),
    ("last_value", "INT", {}, [1, 2, None], None),
    ("last_value", "INT", {}, [1, Retract(None)], None),
    ("last_non_null_value", "INT", {}, [1, 2, None, Retract(None)], 2),
    ("last_non_null_value", "INT", {}, [1, Retract(9)], None),
    ("first_value", "INT", {}, [None, 2], None),
    ("first_non_null_value", "INT", {}, [None, 2, 3], 2),
    ("first_not_null_value", "INT", {}, [None, 2, 3], 2),
    ("listagg", "STRING", {}, ["a", None, " \u3000", "b", "a"], "a,b,a"),
    ("listagg", "STRING", {"list-agg-delimiter": "<>"} | DISTINCT, ["ab<>c", "a<><>c"], "ab<>c<>a"),
    ("collect", array("INT"), {}, [[1, 2], None, [1, None], Retract([1, 7])], [2, 1, None]),
    ("collect", array("STRING"), DISTINCT, [["a", "a", None], [None, "b"]], ["a", None, "b"]),
    (
        "merge_map",
        mapping("STRING", "INT"),
        {},
        [{"a": 1, "b": 2}, None, {"b": None, "c": 3}, Retract({"a": 9})],
        {"b": None, "c": 3},
    ),
    (
        "merge_map_with_keytime",
        STAMPED,
        {},
        [
            stamped(a=(1, "2"), b=(1, "2"), c=(1, "2"), d=(1, "\uffff")),
            stamped(a=(2, "10"), b=(2, "3"), c=None, d=(2, "😀"), e=(2, None)),
        ],
        stamped(a=(1, "2"), b=(2, "3"), d=(1, "\uffff")),
    ),
    (
        "nested_update",
        NESTED,
        {},
        [nested((1, "a", 1), (2, "b", 1)), nested((1, "a", 1)), Retract(nested((1, "a", 1)))],
        nested((2, "b", 1)),
    ),
    (
        "nested_update",
        NESTED,
        {"count-limit": "2"},
        [nested((1, "a", 1)), nested((1, "b", 1), (2, "c", 1))],
        nested((1, "a", 1), (1, "b", 1)),
    ),
    (
        "nested_update",
        NESTED,
        KEYED,
        [nested((1, "a", 1), (2, "b", 1)), nested((1, None, 2)), Retract(nested((2, "x", 0)))],
        nested((1, None, 2)),
    ),
    (
        "nested_update",
        NESTED,
        KEYED | {"nested-sequence-field": "seen", "count-limit": "2"},
        [nested((1, "a", 5), (2, "a", 5)), nested((1, "b", 4), (3, "b", 9), (2, "b", 5))],
        nested((1, "a", 5), (2, "b", 5)),
    ),
    (
        "nested_update",
        NESTED,
        KEYED | {"nested-key-null-strategy": "IGNORE"},
        [nested((None, "a", 1)), nested((1, "b", 1))],
        nested((1, "b", 1)),
    ),
    (
        "nested_partial_update",
        NESTED,
        KEYED,
        [nested((1, "a", None)), nested((1, None, 2), (2, "b", None))],
        nested((1, "a", 2), (2, "b", None)),
    ),
]


@pytest.mark.parametrize("function, type_, options, inputs, result", AGGREGATES)
def test_aggregate_function(build, function, type_, options, inputs, result):
    assert aggregated(build, function, type_, inputs, options).rows() == [(1, result)]


@pytest.mark.parametrize(
    "function, type_, options, inputs, sqlstate, pattern",
    [
        ("max", "INT", {}, [1, Retract(1)], "22000", "fields.v.ignore-retract"),
        ("sum", "INT", {"sum.fail-on-overflow": "true"}, [2**31 - 1, 1], "22003", "overflow"),
        ("product", "INT", {}, [1, Retract(0)], "22000", "division by zero"),
        ("product", "DECIMAL(5, 0)", {}, [Decimal(1), Retract(Decimal(3))], "22000", "inexact"),
        (
            "nested_update",
            NESTED,
            KEYED | {"nested-key-null-strategy": "error"},
            [nested((None, "a", 1)), []],
            "22000",
            "nested key is null",
        ),
        ("nested_update", NESTED, {"nested-key": "nope"}, [[], []], "HV024", "nope"),
        ("sum", "STRING", {}, ["a", "b"], "0A000", '"sum" of column "v" does not take'),
        ("hll_sketch", "BYTES", {}, [b"", b""], "0A000", "hll_sketch"),
        ("theta_sketch", "BYTES", {}, [b"", b""], "0A000", "theta_sketch"),
        ("home_made", "INT", {}, [1, 2], "0A000", "home_made"),
        ("rbm32", "BYTES", {}, [b"no bitmap", b"at all"], "XX001", 'bitmap of column "v"'),
        ("rbm64", "BYTES", {}, [b"no bitmap", b"nor is this one"], "XX001", 'bitmap of column "v"'),
    ],
)
def test_aggregate_that_cannot_be_computed(
    build, function, type_, options, inputs, sqlstate, pattern
):
    aggregated(build, function, type_, inputs, options).fails(sqlstate, pattern)


def test_columns_beside_a_sketch_can_be_read(build):
    assert aggregated(build, "hll_sketch", "BYTES", [b"", b""]).rows("k") == [(1,)]


def test_wide_decimal_products_are_exact(build):
    rng, exact = random.Random(1), Context(prec=100, rounding=ROUND_HALF_UP)
    options = {"merge-engine": "aggregation", "fields.v.aggregate-function": "product"}
    table = build({"k": "INT", "v": "DECIMAL(38, 18)"}, ["k"], options=options)

    def number():
        limit = 10 ** rng.randint(1, 38)
        return exact.scaleb(rng.randrange(1 - limit, limit), -18)

    def product(a, b):
        result = exact.quantize(exact.multiply(a, b), Decimal("1E-18"))
        return result if result.adjusted() < 20 else None

    pairs = [(number(), number()) for _ in range(500)]
    for side in (0, 1):
        table.write(*((k, pair[side]) for k, pair in enumerate(pairs)))
    assert table.rows() == [(k, product(*pair)) for k, pair in enumerate(pairs)]


def test_bitmaps_are_united(build):
    parts = [[], [1, 2**32 - 1], range(100, 200_000), range(0, 400_000, 3), [2**20, 2**21]]
    bitmaps = [BitMap(part) for part in parts]
    table = aggregated(build, "rbm32", "BYTES", [bitmap.serialize() for bitmap in bitmaps])
    ((_, united),) = table.rows()
    assert BitMap.deserialize(united) == BitMap.union(*bitmaps)


def wide_bitmap(*chunks):
    """Java's Roaring64Bitmap of one or two (key, low values), with keys below 256."""
    count, ordered = len(chunks), sorted(chunks)
    data = struct.pack("<Bq", 1, count)
    if count == 2:
        data += struct.pack("<BHB5s2xBB", 0, 2, 5, b"", ordered[1][0], ordered[0][0])
    for chunk in ordered:
        data += struct.pack("<BHB5xBq", 4, 0, 0, chunk[0], chunks.index(chunk))
    data += struct.pack("<ibi", 1, -2, count)
    for _, values in chunks:
        data += struct.pack(f"<BBi{len(values)}H", 1, 2, len(values), *values)
    return data + struct.pack("<qii", count, 0, count - 1)


def test_wide_bitmaps_are_united(build):
    inputs = [b"\0", wide_bitmap((9, [1, 5])), wide_bitmap((3, [7]), (9, [3, 5]))]
    united = wide_bitmap((9, [1, 3, 5]), (3, [7]))
    assert aggregated(build, "rbm64", "BYTES", inputs).rows() == [(1, united)]


def test_large_collections(build):
    """Comparing every element with every other would run into the test's time limit."""
    count = 200_000
    inputs = [list(range(count)), list(range(count // 2, count * 2)), Retract(list(range(count)))]
    table = aggregated(build, "collect", array("INT"), inputs, DISTINCT)
    assert table.rows("k, cardinality(v), v[1]") == [(1, count, count)]


def test_memory_does_not_grow_with_the_work_done(build, cluster, module_db):
    """The folds handle 10 million elements in all, of which 400,000 are different."""
    options = {"merge-engine": "aggregation", "fields.v.aggregate-function": "collect"}
    table = build({"k": "INT", "v": array("INT")}, ["k"], options=options)
    table.commit(*(table.data_file([(k, [n] * 200) for k in range(40)]) for n in range(50)))
    with cluster.connect(module_db.info.dbname) as connection:
        before = connection.peak_memory()
        assert connection.value(f"SELECT sum(cardinality(v)) FROM {table.attach()}") == 400_000
        assert connection.peak_memory() - before < 100 * 2**20


def test_strings_built_for_many_keys(build):
    options = {"merge-engine": "aggregation", "fields.v.aggregate-function": "listagg"}
    table = build({"k": "INT", "v": "STRING"}, ["k"], options=options)
    for word in ("a", "b", None, "c", None):
        table.write(*((k, word and f"{word}{k}") for k in range(3000)))
    assert table.rows() == [(k, f"a{k},b{k},c{k}") for k in range(3000)]


def test_a_lone_record_bypasses_the_functions(build):
    options = {"merge-engine": "aggregation", "fields.v.aggregate-function": "collect"}
    table = build(
        {"k": "INT", "v": array("INT")}, ["k"], options=options | {"fields.v.distinct": "true"}
    )
    table.write((1, [7, 7]), (2, [7, 7]), record("-D", 3, [7]))
    table.write((2, [7]))
    assert table.rows() == [(1, [7, 7]), (2, [7])]


def random_histories(table, kinds, seed):
    """Writes up to six records for each of 300 keys, and returns them by key."""
    rng, width = random.Random(seed), len(table.fields) - 1
    histories = {k: [] for k in range(300)}
    for _ in range(6):
        records = [
            record(rng.choice(kinds), k, *(rng.choice([None, 1, 2, 3]) for _ in range(width)))
            for k in histories
            if rng.random() < 0.6
        ]
        table.write(*records)
        for item in records:
            histories[item.values[0]].append((item.kind, list(item.values[1:])))
    return histories


def merged(histories, model):
    """The rows, given a function from a key's records to its values, or to None for no row."""
    rows = []
    for key, history in histories.items():
        if len(history) == 1:
            values = history[0][1] if history[0][0][0] == "+" else None
        else:
            values = model(history) if history else None
        if values is not None:
            rows.append((key, *values))
    return rows


def nulls_first(*values):
    return [(value is not None, value or 0) for value in values]


def plus(total, value, sign=1):
    return total if value is None else (total or 0) + sign * value


def integers(*names):
    return dict.fromkeys(["k", *names], "INT")


EVERY_KIND = ["+I", "+I", "+U", "-U", "-D"]


@pytest.mark.parametrize("order", [None, "ascending", "descending"])
@pytest.mark.parametrize("ignore_delete", [False, True])
def test_deduplicate(build, order, ignore_delete):
    options = {"ignore-delete": str(ignore_delete)}
    if order:
        options |= {"sequence.field": "s", "sequence.field.sort-order": order}
    table = build(integers("s", "v"), ["k"], options=options)

    def age(item):
        sequence = item[1][0] if order else None
        return nulls_first(sequence and (sequence if order == "ascending" else -sequence))

    def model(history):
        kept = [item for item in history if item[0][0] == "+" or not ignore_delete]
        kind, values = sorted(kept, key=age)[-1] if kept else ("-D", None)
        return values if kind[0] == "+" else None

    histories = random_histories(table, EVERY_KIND, 1)
    assert table.rows() == merged(histories, model)


@pytest.mark.parametrize("removes", [False, True])
def test_aggregation(build, removes):
    options = {
        "merge-engine": "aggregation",
        "fields.default-aggregate-function": "sum",
        "fields.last.aggregate-function": "last_value",
        "aggregation.remove-record-on-delete": str(removes),
    }
    table = build(integers("total", "last"), ["k"], options=options)

    def model(history):
        total = last = None
        for kind, values in history:
            if kind == "-D" and removes:
                total, last = values
            elif kind[0] == "-":
                total, last = plus(total, values[0], -1), None
            else:
                total, last = plus(total, values[0]), values[1]
        return None if kind == "-D" and removes else [total, last]

    histories = random_histories(table, EVERY_KIND, 2)
    assert table.rows() == merged(histories, model)


@pytest.mark.parametrize("option", ["ignore-delete", "partial-update.remove-record-on-delete"])
def test_partial_update(build, option):
    options = {"merge-engine": "partial-update", option: "true"}
    table = build(integers("a", "b"), ["k"], options=options)

    def model(history):
        deletes = [kind == "-D" and option != "ignore-delete" for kind, _ in history]
        row, is_live = [None, None], False
        for position, (kind, values) in enumerate(history):
            if kind[0] == "+":
                row = [old if new is None else new for old, new in zip(row, values, strict=True)]
                is_live = True
            elif position == 0 or deletes[position]:
                row, is_live = values, False
        return row if is_live else None

    histories = random_histories(table, EVERY_KIND, 3)
    assert table.rows() == merged(histories, model)


@pytest.mark.parametrize("removes", [False, True])
def test_sequence_groups(build, removes):
    names = ["a", "s", "total", "t1", "t2", "b", "free"]
    options = {
        "merge-engine": "partial-update",
        "fields.s.sequence-group": "a,total",
        "fields.total.aggregate-function": "sum",
        "fields.t1,t2.sequence-group": "b",
    }
    if removes:
        options["partial-update.remove-record-on-sequence-group"] = "s"
    table = build(integers(*names), ["k"], options=options)

    def apply(row, kind, new):
        """Changes the row, and returns whether it is removed."""
        adds = kind[0] == "+"
        for ordering, plain in ((["s"], "a"), (["t1", "t2"], "b")):
            incoming = [new[name] for name in ordering]
            if incoming.count(None) == len(incoming):
                continue
            if nulls_first(*incoming) >= nulls_first(*(row[name] for name in ordering)):
                if removes and kind == "-D" and plain == "a":
                    row.update(new)
                    return True
                row.update(zip(ordering, incoming, strict=True))
                row[plain] = new[plain] if adds else None
            if plain == "a":
                row["total"] = plus(row["total"], new["total"], 1 if adds else -1)
        if adds and new["free"] is not None:
            row["free"] = new["free"]
        return False

    def model(history):
        records = [(kind, dict(zip(names, values, strict=True))) for kind, values in history]
        row = dict(records[0][1]) if records[0][0][0] == "-" else dict.fromkeys(names)
        removed = False
        for kind, new in records:
            # Only a record as new as the deletion, by the removing group, brings the row back.
            if kind[0] == "+" and new["s"] is not None:
                removed &= nulls_first(new["s"]) < nulls_first(row["s"])
            removed |= apply(row, kind, new)
        return None if removed or all(kind[0] == "-" for kind, _ in history) else row.values()

    expected = merged(random_histories(table, EVERY_KIND, 4), model)
    assert table.rows() == expected
    assert table.rows("k, b") == [(values[0], values[6]) for values in expected]


def test_late_record_of_a_group_is_aggregated_in_front(build):
    options = {
        "merge-engine": "partial-update",
        "fields.s.sequence-group": "words,list",
        "fields.words.aggregate-function": "listagg",
        "fields.list.aggregate-function": "collect",
    }
    columns = {"k": "INT", "s": "INT", "words": "STRING", "list": array("INT")}
    table = build(columns, ["k"], options=options)
    table.write((1, 5, "new", [5]))
    table.write((1, 4, "old", [4]))
    assert table.rows() == [(1, 5, "old,new", [5, 4])]


def test_partial_update_rejects_a_plain_delete(build):
    table = build(integers("v"), ["k"], options={"merge-engine": "partial-update"})
    table.write((1, 1))
    table.write(record("-D", 1, 1))
    table.fails("22000", "cannot apply a -D record")


def test_groups_that_share_a_column_are_refused(build):
    options = {"fields.s,t.sequence-group": "a", "fields.s,u.sequence-group": "b"}
    table = build(integers(*"stuab"), ["k"], options={"merge-engine": "partial-update"} | options)
    table.write((1,) * 6)
    table.write((1,) * 6)
    table.fails("0A000", "sequence-group")


@pytest.mark.parametrize("key_type", ["BIGINT", "STRING"])
@pytest.mark.parametrize("position", [1, 2047, 2048, 4096])
def test_an_unsorted_file_is_not_merged(build, key_type, position):
    """A batch has 2,048 rows."""
    table = build({"k": key_type}, ["k"])
    keys = [k if key_type == "BIGINT" else f"a long prefix {k:04}" for k in range(5000)]
    table.write((keys[0],), (keys[-1],))
    keys[position] = keys[position - 1]
    table.write(*zip(keys))
    table.fails("XX001", "data-4.parquet.* is not sorted")


@pytest.mark.parametrize(
    ("rows", "members", "pattern"),
    [
        ([(3,), (1,)], {}, "not sorted"),
        ([(2,)], {"level": -1}, "negative bucket or level"),
        ([(2,)], {"bucket": -1}, "negative bucket or level"),
    ],
)
def test_a_file_that_would_escape_the_merge(build, rows, members, pattern):
    table = build({"k": "INT"}, ["k"])
    table.write((1,), (2,))
    table.write(*rows, **members)
    table.fails("XX001", pattern)
