import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the current folder, which is a new one, and returns its path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
