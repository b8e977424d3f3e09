"""A real model answers through `retinue up`. It is too small to solve a task, so this proves the wires only."""

import os
import shutil
import subprocess

import pytest

from tests.fixtures.server import Process

FOLDER = os.environ.get("TEST_OLLAMA_DIR")
pytestmark = [pytest.mark.skipif(not FOLDER, reason="opt in with scripts/test-real-model"), pytest.mark.timeout(600)]

# Ollama accepts tools only for a model whose template mentions them.
MODELFILE = '''FROM {weights}
PARAMETER temperature 0
PARAMETER num_ctx 8192
PARAMETER num_predict 24
PARAMETER stop <|im_end|>
TEMPLATE """{template}"""
'''
TEMPLATE = """{{ if .Tools }}<|im_start|>system
Tools:{{ range .Tools }} {{ .Function.Name }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1"}
    server = Process(["ollama", "serve"], env, home / "log")
    try:
        address = server.wait_for(r"Listening on (\S+)")[1]
        (home / "Modelfile").write_text(MODELFILE.format(weights=f"{FOLDER}/weights", template=TEMPLATE))
        subprocess.run(["ollama", "create", "smol"], cwd=home, env=env | {"OLLAMA_HOST": address}, check=True)
        server.url = f"http://{address}"
        yield server
    finally:
        server.stop()
        shutil.rmtree(home / ".ollama")


@pytest.mark.parametrize(
    ("provider", "key_variable", "url_variable", "base", "path"),
    [
        ("openai-compatible", "RETINUE_MODEL_KEY", "RETINUE_MODEL_URL", "/v1", "/v1/chat/completions"),
        ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "/v1/responses"),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "/v1/messages"),
    ],
    ids=["chat", "responses", "messages"],
)
def test_a_real_model_answers_a_prompt_and_a_follow_up(
    ollama, installation, provider, key_variable, url_variable, base, path
):
    installation.env.pop("RETINUE_MODEL_URL")
    installation.env |= {"RETINUE_MODEL": f"{provider}/smol", key_variable: "unused", url_variable: ollama.url + base}
    installation.up()
    api = installation.team_api()

    first = api.wait(api.start("What is the capital of France? Answer in one short sentence."), seconds=240)
    assert first["status"] == "completed", first["error"]
    api.message(first["id"], "And what is the capital of Italy?")
    second = api.wait(first["id"], seconds=240)

    assert second["status"] == "completed", second["error"]
    # What it says is often wrong.
    assert first["result"].strip()
    assert second["result"].strip() not in ("", first["result"].strip())
    assert 0 < first["usage"]["output_tokens"] < second["usage"]["output_tokens"]
    assert 100 < first["usage"]["input_tokens"] < second["usage"]["input_tokens"] / 2
    assert path in ollama.log
