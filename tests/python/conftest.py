"""ctest runs these as python_package, with the package and the program of its own build."""

import pytest
from inputs import program, write_lettuce


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    program("generate", "--val", 2, "--size", "320x240", "-o", folder)
    return folder


@pytest.fixture(scope="session")
def photo(data):
    return min(data.glob("val/images/*"))


@pytest.fixture(scope="session")
def lettuce(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lettuce")
    write_lettuce(folder)
    return folder
