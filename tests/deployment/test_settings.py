import re
from dataclasses import fields

import pytest

from agents.providers.catalog import PROVIDERS
from runners.sandbox.values import Limits
from tests.deployment import ROOT
from tests.fixtures.server import ON_POSTGRESQL

READ = re.compile(r"""(?:\benv\.\w+|\bvariable)\(\s*["']([A-Z_]+)["']""")


def test_the_table_of_settings_names_every_variable_that_the_server_reads():
    sources = [*ROOT.glob("platform/retinue/server/*.py"), *ROOT.glob("agents/**/*.py")]
    read = {name for source in sources for name in READ.findall(source.read_text())}
    read |= {f"RETINUE_SANDBOX_{limit.name.upper()}" for limit in fields(Limits)}
    read |= {name for provider in PROVIDERS.values() for name in (provider.key_variable, provider.url_variable) if name}
    rows = re.findall(r"^\| (`[A-Z].*?) \|", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)

    # The first is read before the settings are, and the others by libraries.
    read |= {"RETINUE_DATA_DIR", "FORWARDED_ALLOW_IPS", "HTTPS_PROXY", "SSL_CERT_FILE"}
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == read


@pytest.mark.skipif(ON_POSTGRESQL, reason="the same on either database")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RETINUE_LOG_LEVEL", "loud"),
        ("RETINUE_PUBLIC_URL", "http://localhost:port"),
        ("REDIS_URL", "127.0.0.1:0"),
        ("RETINUE_MODEL", "no-provider"),
    ],
)
def test_a_wrong_value_stops_the_server_with_one_line_that_names_it(installation, name, value):
    process = installation.spawn("up", "--port", "0", **{name: value})

    assert process.popen.wait(60) == 1
    assert re.fullmatch(f"Error: {name} .*\n", process.log)
