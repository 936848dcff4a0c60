import pytest
from reader import Reader, page_of


@pytest.fixture
def reader(request, tmp_path):
    """Reads the page that the test's file is named after, and must use all of its code blocks."""
    reader = Reader(tmp_path, page_of(request.path))
    yield reader
    assert not reader.unread, f"the test leaves out these blocks of {reader.page.name}"
