"""Spark and Flink, each in one process that listens only on the loopback interface."""

import json
from pathlib import Path

from differential.java import NEWEST, OLD, JavaError, JavaProcess, compiled, libraries

LOOPBACK = "127.0.0.1"
OPENED = ["java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch"]
OPENED += ["sun.util.calendar"]


class Session(JavaProcess):
    def __init__(self, engine, release, arguments, directory, **environment):
        sources = Path(__file__).with_name(engine)
        class_path = libraries(release, sources / "pom.xml")
        program = compiled(sorted(sources.glob("*.java")), class_path)
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
        arguments = [*opens, "-cp", f"{program}:{class_path}", *arguments]
        super().__init__(arguments, directory, **environment)

    def request(self, **request):
        reply = json.loads(self.ask(request))
        if "error" in reply:
            raise JavaError(f"{request}: {reply['error']}")
        return reply["result"]


class Spark(Session):
    def __init__(self, warehouse, directory):
        settings = {
            "master": "local[1]",
            "driver.host": LOOPBACK,
            "log.level": "ERROR",
            "ui.enabled": "false",
            "sql.shuffle.partitions": 1,
            "sql.codegen.wholeStage": "false",
            "sql.warehouse.dir": directory,
            "sql.extensions": "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
            "sql.catalog.paimon": "org.apache.paimon.spark.SparkCatalog",
            "sql.catalog.paimon.warehouse": f"file://{warehouse}",
            "sql.catalog.paimon.cache-enabled": "false",
        }
        properties = [f"-Dspark.{name}={value}" for name, value in settings.items()]
        super().__init__(
            "spark", NEWEST, [*properties, "SparkSql"], directory, SPARK_LOCAL_IP=LOOPBACK
        )
        self.rows("CREATE DATABASE paimon.db")
        self.rows("USE paimon.db")

    def rows(self, sql):
        return [tuple(json.loads(row).values()) for row in self.request(sql=sql)]


class Flink(Session):
    """It has the older Paimon, for which a Flink connector is published."""

    def __init__(self, warehouse, directory):
        hosts = ["rest.address", "rest.bind-address", "taskmanager.host", "taskmanager.bind-host"]
        hosts += ["jobmanager.rpc.address", "jobmanager.bind-host"]
        settings = [f"{name}={LOOPBACK}" for name in hosts] + ["parallelism.default=1"]
        super().__init__("flink", OLD, ["FlinkSql", *settings], directory)
        self.run(
            f"CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'file://{warehouse}')"
        )
        self.run("CREATE DATABASE lake.db")
        self.run("USE lake.db")

    def run(self, sql):
        self.request(sql=sql)

    def stream(self, query):
        self.request(stream=query)

    def take(self, count):
        """The running query's next changes, each a kind followed by a row's values."""
        return [(kind, *row) for kind, row in self.request(take=count)]
