import pytest

from tests.support.candidates import Candidates


@pytest.fixture
async def candidates(monkeypatch, tmp_path):
    candidates = Candidates(monkeypatch, tmp_path / "data")
    yield candidates
    await candidates.close()
