import math

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from synkit.cli.main import cli
from synkit.runtime import batches, cluster
from tests.support.paths import PUBLIC_DATA, ROOT
from tests.support.requirements import skip_unless

settings.register_profile(
    "synkit",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("synkit")


@pytest.fixture(scope="session", autouse=True)
def _disable_workers_and_timeout():
    """Start local workers only where a test asks for them, and never time out on a cluster."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCHES_PER_WORKER", math.inf)
        patch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 600)
        yield


@pytest.fixture(scope="session")
def examples():
    """The files that ship with the package."""
    return ROOT / "synkit" / "examples"


@pytest.fixture(scope="session")
def public_data():
    """The directory of third-party plates, networks and results."""
    skip_unless(PUBLIC_DATA.is_dir(), "third-party data is absent: set SYNKIT_DATA to its path")
    return PUBLIC_DATA


@pytest.fixture
def run():
    """Run the command line in this process, letting any traceback through."""
    return lambda *args: CliRunner().invoke(cli, [str(a) for a in args], catch_exceptions=False)
