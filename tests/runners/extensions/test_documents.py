import subprocess
import sys
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image

from agents.extensions.manifest import NoSettings
from retinue.core.ids import new_id
from retinue.core.interrupt import Interrupt
from runners.extensions.documents import Settings
from runners.extensions.documents.runtime import Documents
from runners.extensions.workspace.runtime import Workspace
from runners.loop.interface import Call
from tests.fixtures import documents as made
from tests.runners.sandbox.support import open_sandbox, sh
from tests.servers.model import call, say

ROWS = "| Zürich | 007 | Ana |\n| São Paulo | 042 | Joël |"
SHEET = [
    "## Été\n| Row | A | B | C | D | E | F |",
    "| 1 | Ventes d'été |\n| 3 | Zürich | 007 | NA | 1234567.891234 | 1.2345678e-05 | TRUE |",
    r"| 4 | 2024-02-01 | 2024-02-01 09:30:00 |  | a\|b | two<br>lines | 123456789012345 |",
    "| 1 | 7.5% |",
]


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with open_sandbox(tmp_path_factory.mktemp("data")) as sandbox:
        yield sandbox


@pytest.fixture
def read(sandbox):
    session = SimpleNamespace(sandbox=sandbox, interrupt=Interrupt(), tool_names=("read", "edit"))
    [plain] = [tool for tool in Workspace(session, NoSettings()).tools() if tool.name == "read"]

    def read(path, content=None, settings=None, **arguments):
        if content is not None:
            sh(sandbox, f"cat > '{path}'", stdin=content)
        tool = Documents(session, settings or Settings()).adapt_tool(plain)
        return tool.run(Call(new_id(), tool, tool.arguments(path=path, **arguments)))

    return read


@pytest.mark.parametrize(
    ("name", "make", "expected"),
    [
        ("Résumé 1.PDF", lambda: made.pdf([made.TITLE, "", "Fin"], made.TABLE), [made.TITLE, "scans: 2.", ROWS]),
        ("a.docx", made.docx, [f"# {made.TITLE}", "max_rows to 10<sup>6</sup>", ROWS, "東京", "a\\|b |\n| | below |"]),
        ("a.pptx", made.pptx, [made.TITLE, "Parlez lentement", ROWS, r"| a\|b | c | d |"]),
        ("a.xlsx", made.xlsx, [*SHEET, "| 01067 | =A1*B1 |", "## Old (hidden)"]),
        ("sum.xlsx", made.uncalculated_xlsx, ["| 1 | 2 | 0 (=A1*3) |"]),
        ("a.xls", made.xls, SHEET),
        ("a.epub", made.epub, [made.TITLE, "# Début", ROWS]),
        ("a.ipynb", made.ipynb, [made.TITLE, "print(city_name)", "Output:\nZürich", "KeyError: 'x'"]),
        ("misnamed.doc", lambda: made.xlsx([["inside"]]), ["| 1 | inside |"]),
    ],
)
def test_documents_read_as_they_were_written(read, name, make, expected):
    result = read(name, make())

    assert not result.is_error, result.text
    assert f'<untrusted source="{name}"' in result.text
    squeezed = " ".join(result.text.split())
    assert [part for part in expected if " ".join(part.split()) not in squeezed] == [], result.text


def test_a_long_pdf_is_paged_and_converted_once_for_each_content(read, sandbox):
    content = made.pdf([f"Leaf {number}" for number in range(1, 121)])
    first = read("download", content, limit=3)
    assert "## Page 1\nLeaf 1\n" in first.text
    assert "offset=4" in first.text
    assert "Leaf 120" in read("download", offset=358).text

    sh(sandbox, "echo remembered > $(grep -l 'Leaf 120' /tmp/documents/*)")
    assert "remembered" in read("copy.pdf", content).text
    assert "| 1 | new |" in read("download", made.xlsx([["new"]])).text


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: made.pdf(encrypt="secret"), "encrypted"),
        ("a.xlsx", lambda: made.with_password(made.xlsx()), "encrypted"),
        ("a.pdf", lambda: made.pdf()[:500], "damaged"),
        ("a.docx", lambda: made.docx()[:5000], "damaged"),
        ("a.png", lambda: made.picture((900, 900))[:200], "damaged"),
        ("a.pdf", lambda: made.pdf(["", ""]), "probably a scan"),
        ("a.pdf", lambda: made.pdf() + bytes(3 << 19), "1.5 MB, and the limit is 1 MB"),
        ("a.docx", lambda: bytes(100), "not a valid .docx file"),
        ("a.bin", lambda: bytes(100), "a.bin is a binary file"),
        ("missing.pdf", lambda: None, "No such file"),
    ],
)
def test_what_cannot_be_read_names_its_cause(read, name, make, cause):
    result = read(name, make(), Settings(max_file_mb=1))

    assert result.is_error
    assert cause in result.text


def test_text_costs_nothing_more_and_stays_exact(read, sandbox):
    read("notes.txt", b"plain\n")
    before = sandbox.commands_started

    assert read("notes.txt").text == "plain\n"
    assert sandbox.commands_started == before + 1
    assert read("export.xls", b"a\tb\n").text == "[Despite its name, this is not a valid .xls file.]\na\tb\n"


def test_images_are_scaled_for_the_model_unless_switched_off(read):
    [image] = read("photo.jpg", made.picture((3000, 600), "JPEG")).images

    assert Image.open(BytesIO(image.data)).size == (2000, 400)
    assert "shows the model none" in read("photo.jpg", settings=Settings(images=False)).text


def test_a_session_reads_its_attached_workbook(api, model, worker):
    model.script("look", call("bash", command="cp ~/attachments/*/* ."), call("read", path="a.xlsx"), say("Seen."))

    session = api.post("/sessions", data={"prompt": "look"}, files={"files": ("a.xlsx", made.xlsx())}).json()["id"]

    assert api.wait(session)["status"] == "completed"
    assert "| Zürich | 007 |" in api.results(session)[1]["text"]


def test_the_server_loads_no_parser_and_no_browser():
    script = (
        "import django, sys; django.setup();"
        "import runners.extensions.web_access.runtime, runners.extensions.browser.runtime, frontend.search.views;"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    assert not {"markitdown", "trafilatura", "playwright", "openpyxl", "pypdfium2", "bs4"} & set(loaded)
