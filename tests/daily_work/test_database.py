"""The PostgreSQL that a user runs on localhost."""

import subprocess
from urllib.parse import urlsplit

import pytest

from machine import USER
from testkit.world import REPOSITORY


@pytest.fixture(scope="module")
def database(internet):
    """The URL of a server that runs until its input ends. It refuses to run as root."""
    wait = ["sh", "-c", 'echo "$GREMIO_TEST_POSTGRES"; cat']
    command = [*USER.wrapper, REPOSITORY / "scripts/with-postgres", *wait]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        url = server.stdout.readline().strip()
        assert url, "PostgreSQL did not start"
        yield f"{url}/postgres"


@pytest.mark.parametrize("first", ["alone", "beside_a_job"])
def test_postgres(world, database, account, gremio, first):
    table = f"orders_{account.name}_{first}"
    psql = f"psql {database} -c"
    with gremio() as agent:
        if first == "beside_a_job":
            agent.bash("sleep 600", background=True)
        agent.bash(f"{psql} 'create table {table} as select 100 as cents'")
        if first == "beside_a_job":
            agent.bash("kill %1")
        else:
            agent.bash("sleep 600", background=True)
        agent.bash(f"{psql} 'insert into {table} values (21)'")
    assert agent.asked == [f"connect to port {urlsplit(database).port} of this machine"]
    total = world.execute(["psql", database, "-Atc", f"select sum(cents) from {table}"])
    assert total.ok().out == "121\n"
