import pytest
from town import Town, lattice


@pytest.fixture
def town(con):
    return Town(con, lattice(8, 5))
