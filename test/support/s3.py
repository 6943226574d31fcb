"""An S3 server on the loopback interface: MinIO, or moto's where MinIO cannot be had."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import boto3
from botocore.config import Config

from support.cluster import ROOT, identifier, options_clause, wait_until

ACCESS_KEY = "paimon-test-key"
SECRET_KEY = "paimon-test-secret/7f3a+"


_reservations = []


def free_port():
    """One that the kernel gives to no other socket, but on which a server may still listen."""
    _reservations.append(reservation := socket.socket())
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation.getsockname()[1]


class S3Server:
    """A context manager. `client` is boto3's."""

    def __enter__(self):
        minio = subprocess.check_output([ROOT / "test/scripts/minio"], text=True).strip()
        assert minio or not os.environ.get("PAIMON_REQUIRE_MINIO"), "MinIO was not found"
        self.is_minio = bool(minio)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._numbers = itertools.count(1)
        self._directory = tempfile.TemporaryDirectory(prefix="paimon_fdw.s3.")
        home = self._directory.name
        if minio:
            command = [minio, "server", "--quiet", "--address", f"127.0.0.1:{port}", f"{home}/data"]
        else:
            command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "AWS_EC2_METADATA_DISABLED": "true",
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self._log = Path(home) / "log"
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            wait_until(lambda: self._answers("/minio/health/cluster" if minio else "/"))
        except BaseException:
            self.__exit__()
            raise
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(s3={"addressing_style": "path"}),
        )
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
        self._directory.cleanup()

    def _answers(self, path):
        assert self._process.poll() is None, self._log.read_text()
        try:
            with urllib.request.urlopen(self.url + path, timeout=5):
                return True
        except OSError:
            return False

    def new_bucket(self):
        name = f"bucket-{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        return Bucket(self, name)


class Bucket:
    def __init__(self, server, name):
        self.server, self.client, self.name = server, server.client, name
        self.uri = f"s3://{name}"

    def put(self, key, body):
        """Returns the object's URI."""
        self.client.put_object(Bucket=self.name, Key=key, Body=body)
        return f"{self.uri}/{key}"

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def upload_tree(self, directory, prefix="warehouse"):
        """Returns the URI of the copy."""
        for path in Path(directory).rglob("*"):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(directory)}", path.read_bytes())
        return f"{self.uri}/{prefix}"

    def create_server(self, db, name="lake", **options):
        """A foreign server with the keys in a mapping for everyone; the options win."""
        defaults = {"warehouse": f"{self.uri}/warehouse", "s3_endpoint": self.server.url}
        db.create_server(name, **{**defaults, **options})
        create_mapping(db, name, s3_access_key=ACCESS_KEY, s3_secret_key=SECRET_KEY)


def create_mapping(db, server, **secrets):
    db.run(f"CREATE USER MAPPING FOR PUBLIC SERVER {identifier(server)} {options_clause(secrets)}")
