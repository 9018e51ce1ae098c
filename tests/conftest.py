import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from tieline.interfaces import cli

os.environ["TIELINE_DEBUG"] = "1"
os.environ.pop("TIELINE_MODEL", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture
def tieline(capfd):
    """Runs a command line in this process: `tieline("opf", "case14", "--json").json`."""

    def run(*arguments):
        capfd.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        return Finished(status, *capfd.readouterr())

    return run


@pytest.fixture
def toy(monkeypatch):
    """Registers the capabilities of tests/toy.py for one test."""
    from tests import toy
    from tieline.capabilities import registry

    monkeypatch.setattr(registry, "_REGISTERED", dict(registry.all_capabilities()))
    toy.register()
    return toy
