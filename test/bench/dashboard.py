"""Five million web events, and twenty queries of the kinds that a dashboard sends."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EVENTS = 5_000_000
COMMITS = 5
FIRST_MICROS = 1_767_225_600_000_000  # 2026-01-01
SPAN_MICROS = 30 * 86_400_000_000

QUERIES = {
    "count where": "SELECT count(*) FROM events WHERE status <> 200",
    "totals": "SELECT sum(bytes), count(*), avg(duration) FROM events",
    "distinct users": "SELECT count(DISTINCT user_id) FROM events",
    "distinct phrases": "SELECT count(DISTINCT phrase) FROM events",
    "users by country": """SELECT country, count(DISTINCT user_id) AS n FROM events
        GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10""",
    "top users": """SELECT user_id, count(*) AS n, sum(bytes) FROM events
        GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10""",
    "top pages": "SELECT url, count(*) AS n FROM events GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
    "top phrases": """SELECT phrase, country, count(*) AS n FROM events WHERE phrase <> ''
        GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10""",
    "select distinct": "SELECT DISTINCT country, kind FROM events ORDER BY 1, 2",
    "like": "SELECT count(*) FROM events WHERE url LIKE '%sale%'",
    "ilike": "SELECT count(*), min(url) FROM events WHERE title ILIKE '%summer%'",
    "one day": """SELECT kind, count(*) FROM events WHERE "at"::date = '2026-01-15'
        GROUP BY 1 ORDER BY 1""",
    "by hour": """SELECT date_trunc('hour', "at") AS h, count(*), avg(duration) FROM events
        GROUP BY 1 ORDER BY 1""",
    "filter and case": """SELECT country, count(*) FILTER (WHERE status >= 500),
        sum(CASE WHEN kind = 'purchase' THEN amount ELSE 0 END)
        FROM events GROUP BY 1 ORDER BY 1""",
    "rollup": """SELECT country, kind, count(*), sum(bytes) FROM events
        GROUP BY ROLLUP (country, kind)
        ORDER BY 1 NULLS LAST, 2 NULLS LAST""",
    "stddev": "SELECT kind, stddev(duration), var_pop(bytes) FROM events GROUP BY 1 ORDER BY 1",
    "slowest": "SELECT id, url, title, duration FROM events ORDER BY duration DESC, id LIMIT 10",
    "latest": """SELECT id, "at", url FROM events WHERE status = 404
        ORDER BY "at" DESC, id LIMIT 20""",
    "row field": "SELECT device->>'os' AS os, count(*) FROM events GROUP BY 1 ORDER BY 1",
    "sections": """SELECT split_part(url, '/', 4) AS section, avg(length(url)), count(*)
        FROM events GROUP BY 1 HAVING count(*) > 1000 ORDER BY 1""",
}


def for_duckdb(query):
    return query.replace("device->>'os'", "device.os")


def events(rng, first, count):
    def skewed(values):
        return (rng.random(count) ** 3 * values).astype("int64")

    def pick(values):
        return pa.array(values).take(skewed(len(values)))

    def join(*parts):
        parts = [pa.array(p).cast(pa.string()) if isinstance(p, np.ndarray) else p for p in parts]
        return pc.binary_join_element_wise(*parts, "")

    words = ["summer", "winter", "sale", "guide", "news", "shoes", "coffee", "travel", "review"]
    ids, pages = np.arange(first, first + count), skewed(400_000)
    page_words = pa.array(words).take(pages % len(words))
    title_words = pa.array([w.title() for w in words]).take(pages // 7 % len(words))
    phrases = join(pick(words), " ", pick(words), " ", skewed(5000))
    device = {
        "os": pick(["android", "ios", "windows", "macos", "linux"]),
        "model": join("model ", skewed(500)),
        "width": pa.array(320 + skewed(1600), pa.int32()),
    }
    return pa.table(
        {
            "id": ids,
            "at": pa.array(FIRST_MICROS + ids * (SPAN_MICROS // EVENTS), pa.timestamp("us")),
            "user_id": rng.integers(0, 1_000_000, count) * 2_654_435_761 % 2**40,
            "country": pick([a + b for a in "ABCDEFGHIJ" for b in "KLMNOP"]),
            "kind": pick(["view", "click", "scroll", "search", "purchase"]),
            "url": join("https://shop.example/", page_words, "/page-", pages),
            "title": join("The ", title_words, " page, number ", pages),
            "phrase": pc.if_else(rng.random(count) < 0.15, phrases, ""),
            "status": pick([200] * 7 + [304, 404, 500]).cast(pa.int32()),
            "bytes": skewed(2_000_000),
            "duration": rng.exponential(0.3, count),
            "amount": pa.array(np.round(rng.random(count) * 500, 2)).cast(pa.decimal128(10, 2)),
            "device": pa.StructArray.from_arrays(list(device.values()), list(device)),
        }
    )


def write_events(warehouse):
    rng, count = np.random.default_rng(1), EVENTS // COMMITS
    for first in range(0, EVENTS, count):
        rows = events(rng, first, count)
        if first == 0:
            warehouse.create_table("db.events", rows.schema)
        warehouse.write("db.events", rows)
