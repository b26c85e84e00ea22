"""Database fixtures. PostgreSQL tests need a server whose user may create databases."""

import os
import uuid

import pytest

POSTGRESQL_URL_VARIABLE = "FORERUN_TEST_POSTGRESQL_URL"


def execute_sql(url, statement):
    """Run one statement outside any store, and return its rows."""
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else []


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'sessions.db'}"


@pytest.fixture
def postgresql_url():
    """The URL of a new, empty database."""
    import sqlalchemy

    if not (server_url := os.environ.get(POSTGRESQL_URL_VARIABLE)):
        pytest.skip(f"no PostgreSQL server: set {POSTGRESQL_URL_VARIABLE}")
    name = f"forerun_test_{uuid.uuid4().hex}"
    execute_sql(server_url, f"CREATE DATABASE {name}")
    yield sqlalchemy.make_url(server_url).set(database=name).render_as_string(hide_password=False)
    execute_sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")
