"""Rewrites the sample warehouse that the demo and the pg_regress tests read: make sample."""

import json
import shutil
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa

from support.warehouse import SAMPLE, Warehouse


def column(name, arrow_type, comment=None, nullable=True):
    return pa.field(name, arrow_type, nullable, comment and {"description": comment})


def commit(warehouse, name, day, rows):
    """Commits rows and dates the snapshot at noon UTC of a day in January 2026."""
    warehouse.write(name, rows)
    snapshots = warehouse.table_path(name) / "snapshot"
    path = snapshots / f"snapshot-{(snapshots / 'LATEST').read_text()}"
    snapshot = json.loads(path.read_text())
    snapshot["timeMillis"] = int(datetime(2026, 1, day, 12, tzinfo=timezone.utc).timestamp()) * 1000
    path.write_text(json.dumps(snapshot, indent=2))


def write_orders(warehouse):
    def order(order_id, customer_id, region, day, amount, items, city):
        address = city and {"city": city, "express": order_id % 2 == 0}
        return order_id, customer_id, region, date(2026, 1, day), Decimal(amount), items, address

    columns = [
        column("order_id", pa.int64(), nullable=False),
        column("customer_id", pa.int32()),
        column("region", pa.string()),
        column("ordered_on", pa.date32()),
        column("amount", pa.decimal128(10, 2), "Negative for a refund"),
        column("items", pa.list_(pa.string())),
        column("shipping", pa.struct([("city", pa.string()), ("express", pa.bool_())])),
    ]
    name = "sales.orders"
    warehouse.create_table(name, columns, partitioned_by=["region"], comment="One row per order")
    first = [
        order(1, 1, "eu", 1, "120.50", ["kettle", "teapot"], "Zürich"),
        order(2, 2, "us", 1, "35.00", ["mug"], "Austin"),
        order(3, 3, "eu", 1, "990.00", ["espresso machine"], "Lisbon"),
    ]
    second = [
        order(4, 4, "apac", 2, "64.25", ["grinder", "filter"], "東京"),
        order(5, 2, "us", 2, "-35.00", [], None),
    ]
    third = [
        order(6, 1, "eu", 3, "18.90", ["filter"], "Zürich"),
        order(7, None, "us", 3, "7.99", None, "Denver"),
        order(8, 4, "apac", 3, "249.00", ["scale", "kettle"], "東京"),
    ]
    for day, rows in enumerate([first, second, third], 1):
        commit(warehouse, name, day, rows)


def write_customers(warehouse):
    columns = [
        column("customer_id", pa.int32(), nullable=False),
        column("name", pa.string()),
        column("tier", pa.string()),
        column("op", pa.string(), "The kind of the last change"),
    ]
    name = "sales.customers"
    options = {"bucket": "2", "rowkind.field": "op"}
    warehouse.create_table(name, columns, primary_key=["customer_id"], options=options)
    first = [
        (1, "Alpine Tea House", "silver", "+I"),
        (2, "Bluebonnet Diner", "bronze", "+I"),
        (3, "Café Tejo", "gold", "+I"),
    ]
    commit(warehouse, name, 1, first)
    warehouse.table(name).create_tag("launch")
    second = [(1, "Alpine Tea House", "gold", "+U"), (4, "Daruma Coffee", "silver", "+I")]
    commit(warehouse, name, 2, second)
    commit(warehouse, name, 3, [(2, "Bluebonnet Diner", "bronze", "-D")])


def write_features(warehouse):
    columns = [
        column("customer_id", pa.int32()),
        column("computed_at", pa.timestamp("us", "UTC")),
        column("churn_risk", pa.float64()),
        column("embedding", pa.list_(pa.float32())),
        column("counters", pa.map_(pa.string(), pa.int32())),
    ]
    at = datetime(2026, 1, 3, 6, 30, tzinfo=timezone.utc)
    rows = [
        (1, at, 0.125, [0.5, -1.0, 0.25], {"orders": 2, "refunds": 0}),
        (3, at, 0.5, [0.0, 0.75, 1.5], {"orders": 1}),
        (4, at, None, None, {}),
    ]
    warehouse.create_table("ml.features", columns)
    commit(warehouse, "ml.features", 3, rows)


def write_model(warehouse):
    (warehouse.path / "files").mkdir()
    model = {"model": "churn", "intercept": -1.5, "weights": [0.8, -0.3, 0.1]}
    (warehouse.path / "files/churn.json").write_text(json.dumps(model))


def main():
    shutil.rmtree(SAMPLE, ignore_errors=True)
    SAMPLE.mkdir()
    warehouse = Warehouse(SAMPLE)
    write_orders(warehouse)
    write_customers(warehouse)
    write_features(warehouse)
    write_model(warehouse)


if __name__ == "__main__":
    main()
