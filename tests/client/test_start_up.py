"""What keeps the commands quick must not change what they do."""

import ssl
import sys

import pytest

from retinue.cli.output import print_table
from retinue.client import http, logins
from retinue.client.errors import ClientError

ROWS = [{"id": "界界", "status": None, "title": "one two three four five"}, {"id": "a", "status": "done", "title": ""}]


def test_a_table_is_aligned_and_a_pipe_gets_a_line_for_each_row(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "28")
    print_table(ROWS, "id", "status", "title", empty="")
    assert capsys.readouterr().out == "Id    Status  Title\n界界          one two three four five\na     done\n"


def test_a_terminal_wraps_the_last_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "28")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(ROWS, "id", "status", "title", empty="")
    wrapped = ["界界          one two three", "              four five", "a     done"]
    assert capsys.readouterr().out.splitlines()[1:] == wrapped


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_certificates_are_always_checked(scheme):
    context = http._trust(scheme)
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"logins": [{"url": "http://localhost"}]}',
        '{"logins": [{"url": "http://localhost", "team": "acme", "token": 5}]}',
        '{"latest_sessions": {"place": ["a"]}}',
    ],
)
def test_a_damaged_file_of_logins_is_named(text, tmp_path, monkeypatch):
    (tmp_path / "logins.json").write_text(text)
    monkeypatch.setattr(logins, "saved_path", lambda: tmp_path / "logins.json")
    with pytest.raises(ClientError, match=r"logins\.json is damaged"):
        logins.read_saved()
