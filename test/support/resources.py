"""A server named "lake" with the databases "ml" and "etl", on which to test resources."""

from dataclasses import dataclass

from support.rest_catalog import TOKEN, BucketFiles, RestCatalog
from support.s3 import ACCESS_KEY, SECRET_KEY


@dataclass
class Site:
    db: object
    root: str  # the warehouse's location
    rest: RestCatalog | None
    directory: object  # one of these two holds the warehouse
    bucket: object

    def write(self, name, content):
        """Puts a file into the warehouse, and returns its URI."""
        if self.bucket:
            return self.bucket.put(f"warehouse/{name}", content)
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_bytes(content)
        return f"{self.root}/{name}"

    def files(self):
        """The URIs of all files."""
        if self.bucket:
            keys = self.bucket.keys()
            return {f"{self.bucket.uri}/{key}" for key in keys}
        return {str(path) for path in self.directory.rglob("*") if path.is_file()}

    def call(self, function, *arguments, **named):
        """The SQL that calls paimon.FUNCTION('lake', ...), and its parameters."""
        places = ["%s"] * len(arguments) + [f"{name} => %s" for name in named]
        return (
            f"paimon.{function}({', '.join(['%s', *places])})",
            "lake",
            *arguments,
            *named.values(),
        )

    def value(self, function, *arguments, **named):
        call, *parameters = self.call(function, *arguments, **named)
        return self.db.value(f"SELECT {call}", *parameters)

    def rows(self, function, *arguments, **named):
        """Each as a dictionary."""
        call, *parameters = self.call(function, *arguments, **named)
        cursor = self.db.run(f"SELECT * FROM {call}", *parameters)
        names = [column.name for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def row(self, function, *arguments, **named):
        (row,) = self.rows(function, *arguments, **named)
        return row

    def fails(self, sqlstate, pattern, function, *arguments, **named):
        call, *parameters = self.call(function, *arguments, **named)
        return self.db.fails(sqlstate, pattern, f"SELECT * FROM {call}", *parameters)

    def create(self, *names, database="ml"):
        for name in names:
            assert self.value("create_resource", database, name, "file", f"{self.root}/{name}")

    def put(self, *contents, name="m", database="ml", kind="file"):
        """Stores each as the resource's next version, and returns their URIs."""
        return [
            self.row("put_resource", database, name, kind, content, replace=True)["uri"]
            for content in contents
        ]

    def read(self, name):
        return self.value("read_resource", "ml", name)

    def versions(self, column="version", name="m"):
        return [row[column] for row in self.rows("resource_versions", "ml", name)]

    def expire(self, *arguments, **named):
        """The version and URI of all that was expired."""
        rows = self.rows("expire_resource_versions", *arguments, **named)
        return [(row["version"], row["uri"]) for row in rows]

    def names(self, *arguments, **named):
        rows = self.rows("list_resources", *arguments, **named)
        return [f"{row['database_name']}.{row['name']}" for row in rows]


def make_site(request, kind):
    """`kind` is "filesystem" or "rest", with "-s3" for a warehouse in a bucket."""
    db, serve = request.getfixturevalue("db"), request.getfixturevalue("serve")
    bucket = request.getfixturevalue("bucket") if kind.endswith("-s3") else None
    directory = None if bucket else request.getfixturevalue("scratch")
    site = Site(
        db, f"{bucket.uri}/warehouse" if bucket else str(directory), None, directory, bucket
    )
    site.write("ml.db/.keep", b"")
    site.write("etl.db/.keep", b"")

    options = {"s3_endpoint": bucket.server.url} if bucket else {}
    if kind.startswith("rest"):
        keys = {"s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY} if bucket else {}
        site.rest = serve(RestCatalog(BucketFiles(bucket) if bucket else directory))
        site.rest.defaults["data-token.enabled"] = "true"  # and asking for one is a violation
        site.rest.create_server(
            db, secrets={"token": TOKEN} | keys, resource_location=f"{site.root}/kept", **options
        )
    elif bucket:
        bucket.create_server(db)
    else:
        db.create_server("lake", warehouse=site.root)
    return site
