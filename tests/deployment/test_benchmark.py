"""The overhead benchmark still runs, and its arithmetic is right. Its figures are not judged here."""

import re
import subprocess
import sys

import pytest

from benchmarks.overhead.model import Exchange, Job
from benchmarks.overhead.report import table
from tests.deployment import ROOT
from tests.fixtures.server import ON_POSTGRESQL


@pytest.mark.skipif(ON_POSTGRESQL, reason="it measures the embedded default")
def test_it_measures_a_real_server():
    command = [sys.executable, "-m", "benchmarks.overhead", "--scenarios", "long", "--repeat", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert re.search(r"Requests that change the prefix +\| +0 \|", done.stdout)


def test_a_turn_leaves_out_the_model_s_time_and_needs_the_command_s_whole_output():
    job = Job(turns=1, think_seconds=0.5, exchanges=[Exchange(1, 1.5, b""), Exchange(1.75, 2.25, b"0001")])

    assert job.turn_ms == [250]
    with pytest.raises(RuntimeError, match="did not reach the model"):
        job.verify()


def test_the_table_gives_medians_and_ratios():
    runs = {"retinue": [{"Time": 2}, {"Time": 9}, {"Time": 3}], "peer": [{"Time": 12}]}

    assert table(runs).splitlines()[-1] == "| Time |     3.0 | 12.0 (0.25×) |"
