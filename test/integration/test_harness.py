"""The test clusters keep the promises that the other tests rely on."""

import os
import signal

import pytest

from support.cluster import wait_until


def test_server_can_write_where_a_test_has_made_directories(db, scratch):
    (scratch / "inner").mkdir()
    db.run("COPY (SELECT 42) TO %s", str(scratch / "inner/answer"))
    assert (scratch / "inner/answer").read_text() == "42\n"


def test_server_inherits_no_credentials(start_cluster, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "inherited")
    with start_cluster(environment={"AWS_REGION": "given"}).connect() as connection:
        connection.run("CREATE TABLE environment (line text)")
        connection.run("COPY environment FROM PROGRAM 'env | grep ^AWS_ | sort'")
        assert connection.column("TABLE environment") == [
            "AWS_EC2_METADATA_DISABLED=true",
            "AWS_REGION=given",
        ]


def test_a_crash_is_noticed(start_cluster):
    cluster = start_cluster()
    with cluster.connect() as connection:
        os.kill(connection.info.backend_pid, signal.SIGKILL)
        wait_until(lambda: "terminated by signal" in cluster.log())
    with pytest.raises(pytest.fail.Exception, match="the server crashed"):
        cluster.check_for_crash()
