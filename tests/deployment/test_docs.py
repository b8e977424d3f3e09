import re
from dataclasses import fields

from agents.providers.catalog import PROVIDERS
from runners.sandbox.values import Limits
from tests.deployment import ROOT

READ = re.compile(r"""(?:\benv\.\w+|\bvariable)\(\s*["']([A-Z_]+)["']""")


def test_the_table_of_settings_names_every_variable_that_the_server_reads():
    sources = [*ROOT.glob("platform/retinue/server/*.py"), *ROOT.glob("agents/**/*.py")]
    read = {name for source in sources for name in READ.findall(source.read_text())}
    read |= {f"RETINUE_SANDBOX_{limit.name.upper()}" for limit in fields(Limits)}
    read |= {name for provider in PROVIDERS.values() for name in (provider.key_variable, provider.url_variable) if name}
    rows = re.findall(r"^\| (`[A-Z].*?) \|", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)

    # The first is read before the settings are, and the second by uvicorn.
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == read | {"RETINUE_DATA_DIR", "FORWARDED_ALLOW_IPS"}
