import pytest

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers.logs.log import read_log


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **flags):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path, ImportOptions(columns=columns, **flags))

    return read
