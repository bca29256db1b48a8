import pytest

from command.cli import Embercl


@pytest.fixture
def embercl(command, tmp_path):
    return Embercl(command, tmp_path)
