import json
import shlex
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from frontend.markdown import render_markdown
from frontend.reference.operations import operations
from frontend.templatetags.ui import cost, duration, tokens
from frontend.views import refusals_on
from retinue.core.errors import Conflict, Invalid
from tests.fixtures.browser import assert_accessible

MARKUP = [
    *("<script>", "<img src=x onerror=y>", '<a hx-get="/x">', '<p style="color:red">', "![a](https://example.com/a)"),
    *("[a](javascript:b)", "[a](data:text/html,b)", "<https://example.com>", "[", "](", ")", "!", '"', "`"),
    *("\n", "\n\n", "# ", "> ", "- ", "```", 'html" onload="x', "|a|\n|-:|\n"),
]


@given(st.lists(st.sampled_from(MARKUP), max_size=12).map("".join))
def test_markdown_runs_and_loads_nothing(text):
    def check(tag, attributes):
        assert tag not in ("script", "img", "style", "h1")
        assert dict(attributes).keys() <= {"class", "href", "rel", "target", "align", "tabindex", "start"}
        assert not dict(attributes).get("href", "").startswith(("javascript:", "data:"))

    parser = HTMLParser()
    parser.handle_starttag = check
    parser.feed(render_markdown(text))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("![chart](https://example.com/a.png)", '<a href="https://example.com/a.png"'),
        ("```python\nimport os\n```", '<span class="kn">import</span>'),
        ("```nonsense\n<a>\n```", "&lt;a&gt;"),
        ("|a|\n|-:|\n|1|", '<td align="right">1</td>'),
        ("### Title", '<h2 class="level-3">Title</h2>'),
    ],
)
def test_markdown_keeps_what_helps_a_reader(text, html):
    assert html in render_markdown(text)


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (cost, None, "unknown"),
        (cost, Decimal(0), "$0.00"),
        (cost, Decimal("0.00002"), "<$0.0001"),
        (cost, Decimal("0.0042"), "$0.0042"),
        (cost, Decimal("1234.5"), "$1,234.50"),
        (tokens, None, "unknown"),
        (tokens, 999, "999"),
        (tokens, 12_340, "12.3k"),
        (tokens, 999_990, "1M"),
        (duration, 59_700, "1m 0s"),
        (duration, 3_900_000, "1h 5m"),
    ],
)
def test_figures_read_well(show, value, text):
    assert show(value) == text


class NameForm(forms.Form):
    name = forms.CharField(help_text="<help>")


@pytest.mark.parametrize(
    ("refusal", "field"),
    [
        (Invalid("No <b>.", attr="name"), "name"),
        (Conflict("taken", "No <b>.", attr="elsewhere"), "__all__"),
        (ValidationError({"name": "No <b>."}), "name"),
        (ValidationError("No <b>."), "__all__"),
    ],
)
def test_a_refusal_lands_on_its_form(refusal, field):
    form = NameForm({"name": "typed"})
    with refusals_on(form):
        raise refusal

    assert form.errors == {field: ["No <b>."]}
    assert all(text in str(form) for text in ('value="typed"', "No &lt;b&gt;.", "&lt;help&gt;"))


def test_error_pages_say_what_to_do(client_as):
    assert "Page not found" in client_as("outsider").get("/t/acme/sessions/").text
    assert "Page not found" in client_as("anonymous").get("/nowhere").text
    assert "form has expired" in Client(enforce_csrf_checks=True).post("/t/acme/sessions/").text
    assert "Try again" in render_to_string("500.html")


def test_htmx_reloads_the_page_of_someone_signed_out(client_as):
    response = client_as("anonymous").get("/t/acme/sessions/", headers={"HX-Request": "true"})

    assert response["HX-Refresh"] == "true"


def test_the_reference_lists_every_operation(client_as):
    client = client_as("member")
    paths = client.get("/api/v1/openapi.json").json()["paths"]

    page = client.get("/api/reference/").text

    assert all(f'id="{each["operationId"]}"' in page for methods in paths.values() for each in methods.values())


def test_the_examples_of_the_reference_send_what_each_request_takes():
    examples = {f"{each.method} {each.path}": shlex.split(each.curl.replace("\\\n", "")) for each in operations()}

    assert json.loads(examples["POST /sessions"][-1]) == {"prompt": "PROMPT"}
    assert {"bundle=@BUNDLE", "prompt=PROMPT"} < set(examples["POST /sessions/upload"])
    assert "$API/sessions/$ID/file?path=PATH" in examples["GET /sessions/{id}/file"]
    sync = json.loads(examples["POST /subagents/sync"][-1])
    assert sync["dry_run"]
    assert "path" in sync["files"][0]


def test_the_reference_in_a_browser_with_filter_copy_and_theme(page_as, web):
    page = page_as("owner", permissions=["clipboard-read", "clipboard-write"])
    page.goto("/api/reference/")
    page.get_by_label("Filter requests").fill("post MESSAGES")
    operation = page.locator(".operation:visible")
    operation.locator("summary").press("Enter")
    operation.get_by_role("button", name="Copy").click()

    expect(operation).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith('curl -X POST "$API/sessions/$ID/messages"')
    expect(page.get_by_text(f"API={web}/api/v1/teams/acme")).to_be_visible()
    assert_accessible(page)

    page.get_by_label("Account").click()
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_phone_shows_the_current_tab(page_as):
    page = page_as("owner", viewport={"width": 390, "height": 800})
    page.goto("/t/acme/settings/audit/")
    expect(page.locator(".tabs [aria-current]")).to_be_in_viewport(ratio=0.99)
