import os
from pathlib import Path

import pytest

from tests.hydro.oracles import random_system, write_case
from tieline.hydro.reader import read_case


@pytest.fixture(scope="session")
def brazil4():
    if not (root := os.environ.get("TIELINE_REFERENCE_DATA")):
        pytest.skip("TIELINE_REFERENCE_DATA does not name the reference data")
    return read_case(Path(root, "brazil4"))


@pytest.fixture(scope="session")
def sin4():
    return read_case("sin4")


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parents[1] / "cases" / "hydro"


@pytest.fixture(scope="session")
def random_case(tmp_path_factory):
    """Gives the case as it was read, and the system, columns and values that were written."""
    folder = tmp_path_factory.mktemp("random")

    def make(seed, **size):
        written = random_system(seed, **size)
        return read_case(write_case(folder, *written)), *written

    return make
