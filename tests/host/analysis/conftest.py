import pytest

from heatsoak.store import open_store


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened
