import pytest

from tests.fixtures.server import Installation
from tests.fixtures.sessions import model_environment


@pytest.fixture
def embedded(tmp_path, model):
    """Makes installations on SQLite with an empty data folder, whichever database the run is on."""
    made = []

    def make(name):
        (tmp_path / name).mkdir()
        unset = dict.fromkeys(("DATABASE_URL", "REDIS_URL", "RETINUE_SECRET_KEY", "RETINUE_MASTER_KEYS"), "")
        made.append(Installation(tmp_path / name, model_environment(model) | unset))
        return made[-1]

    yield make
    for process in (process for installation in made for process in installation.processes):
        process.kill()
        print(process.log)
