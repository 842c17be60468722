import pytest

from tests.inputs.files import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
