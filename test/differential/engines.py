"""Random table definitions: for each merge engine its options, and the columns they speak of."""

from collections.abc import Callable
from dataclasses import dataclass, field

from differential.datatypes import BYTE_STRINGS, INTEGER_BITS, array, mapping, row
from differential.java import NEWEST

INSERTS = ["+I", "+I", "+U"]
ALL_KINDS = [*INSERTS, *INSERTS, "-U", "-D"]
NOT_ORDERED_ALIKE = ("FLOAT", "DOUBLE", "CHAR")


@dataclass
class Definition:
    """The part of a table that histories do not alter, because options name its columns."""

    options: dict = field(default_factory=dict)
    columns: dict = field(default_factory=dict)
    makers: dict = field(default_factory=dict)
    unordered: set = field(default_factory=set)
    kinds: list = field(default_factory=lambda: INSERTS)

    def add(self, name, type_, maker=None):
        self.columns[name] = type_
        if maker:
            self.makers[name] = maker

    def add_ordering(self, name, generator):
        """A column with few distinct values, so that ties and NULLs are common."""
        type_ = generator.scalar_type(without=NOT_ORDERED_ALIKE)
        values = [None, *(generator.value(type_, 0) for _ in range(5))]
        values = values[1:] if generator.avoids_lone_changes else values
        self.add(name, type_, lambda: generator.random.choice(values))

    def add_aggregate(self, name, aggregate, retracting):
        self.add(name, aggregate.type, aggregate.maker)
        parameters = {"aggregate-function": aggregate.function, **aggregate.parameters}
        if retracting and not aggregate.retracts:
            parameters["ignore-retract"] = "true"
        self.options |= {f"fields.{name}.{key}": value for key, value in parameters.items()}
        if aggregate.unordered:
            self.unordered.add(name)


@dataclass
class Aggregate:
    function: str
    type: str | dict
    maker: Callable | None = None
    parameters: dict = field(default_factory=dict)
    retracts: bool = False
    unordered: bool = False

    def changes_lone_value(self):
        tidying = {"distinct", "nested-key", "count-limit"} & self.parameters.keys()
        return bool(tidying) or self.function in ("listagg", "merge_map_with_keytime")


def aggregates(generator, java):
    avoids = generator.avoids_lone_changes
    return [a for a in all_aggregates(generator, java) if not (avoids and a.changes_lone_value())]


def all_aggregates(generator, java):
    """Every built-in function but the two sketches, with each type and parameter that matters."""
    random = generator.random

    def one_of(*values):
        return lambda: random.choice([None, *values])

    def list_of(make):
        return lambda: random.choice([None, *([make() for _ in range(n)] for n in (0, 1, 2, 3))])

    def map_of(make):
        return lambda: random.choice([None, *([[k, make()] for k in ks] for ks in KEY_SETS)])

    def bitmaps(bits):
        sets = [[], [1, 2], [2, 70000], range(100, 5000), range(0, 20000, 3), [2 ** (bits - 1) - 1]]
        ask = {"op": "bitmap", "table": "t", "bits": bits}
        return one_of(*(java.ask(**ask, members=list(members)) for members in sets))

    def element(keys=(1, 2, 3)):
        return [random.choice(keys), random.choice([None, "x", "y"]), random.choice([None, 1, 2])]

    def stamped():
        return random.choice([None, *([value, one_of("1", "10", "2")()] for value in range(4))])

    small = one_of(-2, -1, 0, 1, 2)
    sums = dict.fromkeys([*INTEGER_BITS, "FLOAT", "DOUBLE"])
    sums |= dict.fromkeys(["DECIMAL(12, 2)", "DECIMAL(30, 2)"], one_of("0.01", "-7.50", "99.99"))
    # Retraction divides, so no factor is zero and no quotient of decimals is endless.
    products = dict.fromkeys(INTEGER_BITS, one_of(-1, 1, 2, 101))
    products |= {"DOUBLE": None, "FLOAT": None}
    products |= dict.fromkeys(["DECIMAL(18, 2)", "DECIMAL(30, 2)"], one_of("0.50", "-1.00", "1.25"))
    words = one_of("a", "b", "ab", "a,b", "c|a")
    nested, elements = array(row(id="INT", name="STRING", seen="INT")), list_of(element)
    keyed = {"nested-key": "id"}

    # 1.x cannot compare bytes.
    incomparable = ("BOOLEAN", "CHAR", *(() if java.release == NEWEST else BYTE_STRINGS))

    result = [
        *(Aggregate("sum", t, maker, retracts=True) for t, maker in sums.items()),
        *(Aggregate("product", t, maker, retracts=True) for t, maker in products.items()),
        *(
            Aggregate(function, generator.scalar_type(without=incomparable))
            for function in ["min", "max"] * 3
        ),
        Aggregate("bool_and", "BOOLEAN"),
        Aggregate("bool_or", "BOOLEAN"),
        Aggregate("last_value", generator.type(), retracts=True),
        Aggregate("last_non_null_value", generator.type(), retracts=True),
        Aggregate("last_non_null_value", "INT", parameters={"ignore-retract": "true"}),
        Aggregate("first_value", generator.type()),
        Aggregate("first_non_null_value", generator.type()),
        Aggregate("first_not_null_value", "STRING"),
        Aggregate("listagg", "STRING", words),
        Aggregate("listagg", "STRING", words, {"list-agg-delimiter": "|"}),
        Aggregate("collect", array("INT"), list_of(small), retracts=True),
        Aggregate("collect", array("STRING"), list_of(words), {"distinct": "true"}, True, True),
        Aggregate("collect", nested, elements, {"distinct": "true"}, True, True),
        Aggregate("merge_map", mapping("STRING", "INT"), map_of(small), retracts=True),
        Aggregate("nested_update", nested, elements, retracts=True),
        Aggregate("rbm32", "BYTES", bitmaps(32)),
        Aggregate("rbm64", "BYTES", bitmaps(64)),
    ]
    if java.release != NEWEST:
        return result

    stamps = mapping("STRING", row(value="INT", at="STRING"))
    null_keys = list_of(lambda: element(keys=(1, 2, None)))
    return result + [
        Aggregate("collect", nested, elements, retracts=True),
        Aggregate("collect", array("BYTES"), list_of(one_of("", "01", "02")), retracts=True),
        Aggregate("listagg", "STRING", one_of("a", "", " ", "b")),
        Aggregate("listagg", "STRING", words, {"distinct": "true"}),
        Aggregate("merge_map_with_keytime", stamps, map_of(stamped)),
        Aggregate("merge_map_with_keytime", stamps, map_of(stamped), {"ts-field": "at"}),
        Aggregate("nested_partial_update", nested, elements, keyed, unordered=True),
        Aggregate("nested_update", nested, elements, {"count-limit": "4"}, True),
        *(
            Aggregate("nested_update", nested, maker, keyed | parameters, True, True)
            for maker, parameters in [
                # 1.x lets the first input repeat a nested key.
                (elements, {}),
                (elements, {"nested-sequence-field": "seen"}),
                (null_keys, {}),
                (null_keys, {"nested-key-null-strategy": "ignore"}),
            ]
        ),
    ]


KEY_SETS = ["", "a", "b", "ab", "bc"]


def with_sequence_fields(definition, generator):
    names = ["seq1", "seq2"][: generator.random.randint(1, 2)]
    for name in names:
        definition.add_ordering(name, generator)
    definition.options["sequence.field"] = ",".join(names)
    if generator.chance(0.4):
        definition.options["sequence.field.sort-order"] = "descending"


def deduplicate(generator, java):
    return Definition(kinds=ALL_KINDS)


def sequence_field(generator, java):
    definition = Definition(kinds=ALL_KINDS)
    with_sequence_fields(definition, generator)
    return definition


def ignore_delete(generator, java):
    return Definition({"ignore-delete": "true"}, kinds=ALL_KINDS)


def rowkind_field(generator, java):
    definition = Definition({"rowkind.field": "op"})
    definition.add("op", "STRING", lambda: generator.random.choice(ALL_KINDS))
    return definition


def first_row(generator, java):
    return Definition({"merge-engine": "first-row", "ignore-delete": "true"}, kinds=ALL_KINDS)


def partial_update(generator, java):
    definition = Definition({"merge-engine": "partial-update"})
    if generator.chance(0.5):
        with_sequence_fields(definition, generator)
    return definition


def partial_update_removing(generator, java):
    options = {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"}
    return Definition(options, kinds=ALL_KINDS)


def sequence_groups(generator, java):
    # In 1.x a row does not start from the values of a leading retraction.
    kinds = ALL_KINDS if java.release == NEWEST else INSERTS
    definition = Definition({"merge-engine": "partial-update"}, kinds=kinds)
    # Here a merged quotient can itself be retracted, and Java would fail if it were zero.
    functions = [
        aggregate
        for aggregate in aggregates(generator, java)
        if aggregate.function != "product" or aggregate.type in ("FLOAT", "DOUBLE")
    ]
    for group, orderings in [("a", ["a_order"]), ("b", ["b_order1", "b_order2"])]:
        for name in orderings:
            definition.add_ordering(name, generator)
        members = [f"{group}{i}" for i in range(6)]
        for name in members[:2]:
            definition.add(name, generator.type())
        for name in members[2:]:
            definition.add_aggregate(name, generator.random.choice(functions), retracting=True)
        definition.options[f"fields.{','.join(orderings)}.sequence-group"] = ",".join(members)
    return definition


def sequence_groups_removing(generator, java):
    definition = sequence_groups(generator, java)
    definition.options["partial-update.remove-record-on-sequence-group"] = "a_order"
    return definition


def aggregation(generator, java, kinds=INSERTS):
    definition = Definition({"merge-engine": "aggregation"}, kinds=kinds)
    for i, aggregate in enumerate(aggregates(generator, java)):
        definition.add_aggregate(f"{aggregate.function}_{i}", aggregate, "-D" in kinds)
    if generator.chance(0.3):
        with_sequence_fields(definition, generator)
    if generator.chance(0.3):
        definition.options["fields.default-aggregate-function"] = "last_value"
    return definition


def aggregation_retracting(generator, java):
    return aggregation(generator, java, ALL_KINDS)


def aggregation_removing(generator, java):
    definition = aggregation(generator, java, [*INSERTS, *INSERTS, "-D"])
    # Java does not allow the two options together.
    definition.options = {k: v for k, v in definition.options.items() if "ignore-retract" not in k}
    definition.options["aggregation.remove-record-on-delete"] = "true"
    return definition


def engines_of(release):
    engines = [deduplicate, sequence_field, ignore_delete, rowkind_field, first_row, partial_update]
    engines += [sequence_groups, aggregation, aggregation_retracting]
    # Releases differ in what a row is rebuilt from after a -D, and we follow the newest.
    if release == NEWEST:
        engines += [partial_update_removing, sequence_groups_removing, aggregation_removing]
    return engines
