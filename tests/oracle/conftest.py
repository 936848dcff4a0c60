import pytest

import bench  # noqa: F401 (turns off the oracles' telemetry before any test imports them)


@pytest.fixture(scope="module")
def browser():
    from bench.label_page import chromium  # only the pages' tests need Playwright

    with chromium() as launched:
        yield launched
