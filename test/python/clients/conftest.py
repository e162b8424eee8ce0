"""Real clients of pgvector, against our extension under the name vector."""

import os

import pytest

from clients.corpus import Application

# LangChain would send traces to its maker if the environment asked for that.
for name in [name for name in os.environ if name.startswith(("LANGCHAIN_", "LANGSMITH_"))]:
    del os.environ[name]
os.environ["LANGSMITH_TRACING"] = "false"


@pytest.fixture(scope="session")
def application(server):
    return Application(server)


@pytest.fixture
def app(application):
    application.reset()
    return application
