import pytest
from hypothesis import Phase, settings

import surefoot as sf

settings.register_profile(
    "quick",
    deadline=None,
    derandomize=True,
    database=None,
    max_examples=40,
    phases=[Phase.generate],
)
settings.load_profile("quick")


@pytest.fixture(params=[entry.name for entry in sf.methods.TABLE if entry.verb == "solve"])
def method(request):
    return request.param


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes. One that dies is replaced."""
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with LocalCluster(n_workers=2, host="127.0.0.1", **options) as running:
        yield running


@pytest.fixture
def table_file(tmp_path):
    def write(text, name="model.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
