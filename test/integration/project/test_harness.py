"""The test clusters keep the promises that the other tests rely on."""

import os
import signal
import subprocess

import pytest

from support.cluster import ROOT, wait_until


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


@pytest.mark.parametrize(("status", "installs"), [("online", False), ("down", True)])
def test_deps_restarts_no_running_cluster(tmp_path, status, installs):
    stand_ins = {
        "pg_config": "echo PostgreSQL 15.1",
        "pg_lsclusters": f"echo 15 main 5432 {status}",
        "apt-get": f'echo "$*" >>{tmp_path}/calls; echo "Inst postgresql-15 [15.1] (15.2)"',
        "sudo": 'exec "$@"',
        "tee": "cat",
        "mkdir": "true",
        "rm": "true",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    result = subprocess.run(
        [ROOT / "test/scripts/deps", "build"],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert "postgresql-server-dev-15" in result.stderr
    assert ("would upgrade and restart" in result.stderr) != installs
    assert ("install -y" in (tmp_path / "calls").read_text()) == installs
