import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.fixtures.browser import assert_accessible
from tests.fixtures.providers import KEY, ask


@pytest.fixture
def cookies(web, client_as):
    """Signs people in beforehand, since a test that holds a page cannot use the ORM."""
    sessions = {who: client_as(who).cookies["sessionid"].value for who in ("admin", "member", "operator")}
    return {who: [{"name": "sessionid", "value": value, "url": web}] for who, value in sessions.items()}


@pytest.fixture
def visit(web, cookies, new_page):
    def open_as(who, name, *arguments, **options):
        page = new_page(**options)
        page.context.add_cookies(cookies[who])
        page.goto(web + reverse(name, args=arguments))
        return page

    return open_as


@pytest.fixture
def some_usage(web, team, model):
    ask(team)


def test_an_admin_connects_a_key_and_a_member_can_only_look(vendor, some_usage, visit):
    admin = visit("admin", "models", "acme")
    admin.get_by_role("link", name="Connect Anthropic").click()
    admin.get_by_text("Base URL and model").click()
    admin.get_by_label("Base URL").fill(vendor.origin)
    admin.get_by_label("API key").fill("sk-mistyped")
    admin.get_by_role("button", name="Check and save").click()
    expect(admin.get_by_text("refused the credential")).to_be_visible()
    admin.get_by_label("API key").fill(KEY)
    admin.get_by_role("button", name="Check and save").click()
    expect(admin.get_by_text("ending in w9xz")).to_be_visible()
    assert_accessible(admin)

    admin.get_by_role("link", name="All providers").click()
    admin.get_by_label("Model", exact=True).select_option("anthropic/claude-opus-5-6")
    admin.get_by_label("Thinking level").select_option("high")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("On the team's own account")).to_be_visible()
    expect(admin.get_by_role("row", name=re.compile("^low"))).to_contain_text("claude-haiku-5-5")
    assert_accessible(admin)

    admin.get_by_role("link", name="Usage").click()
    admin.get_by_label("US dollars a month").fill("50")
    admin.get_by_role("button", name="Save budgets").click()
    expect(admin.get_by_text("of $50.00")).to_be_visible()
    assert_accessible(admin)

    member = visit("member", "models", "acme", viewport={"width": 390, "height": 800}, color_scheme="dark")
    for link, sees in (("Models", "anthropic/claude-opus-5-6"), ("Anthropic", "Team's own"), ("Usage", "of $50.00")):
        member.get_by_role("link", name=link, exact=True).click()
        expect(member.get_by_role("main")).to_contain_text(sees)
        expect(member.get_by_role("main").locator("form, input, select, button")).to_have_count(0)
        assert "w9xz" not in member.content()
        assert member.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(member)


def test_both_logins_show_their_code_and_finish_by_themselves(worker, subscription, visit):
    github, chatgpt = subscription("github-copilot"), subscription("chatgpt")
    page = visit("admin", "model-provider", "acme", "github-copilot")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text(github.user_code)).to_be_visible()
    expect(page.get_by_role("link", name="Open")).to_have_attribute("href", f"{github.url}/login/device")
    assert_accessible(page)
    github.answers.append((200, {"error": "access_denied"}))
    expect(page.get_by_role("alert")).to_contain_text("declined")
    github.approved = True
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("row", name="gpt-6.2-astra")).to_be_visible()

    page = visit("admin", "first-model", "acme")
    page.get_by_role("link", name="Connect another provider").click()
    page.get_by_role("link", name="ChatGPT").click()
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text(chatgpt.user_code)).to_be_visible()
    chatgpt.approved = True
    expect(page.get_by_label("Model", exact=True)).to_have_value("chatgpt/gpt-6.2-sol")
    page.get_by_role("button", name="Check and continue").click()
    expect(page.get_by_text("chatgpt/gpt-6.2-sol answered")).to_be_visible()


def test_the_operator_limits_a_grant(model, visit):
    page = visit("operator", "platform-models")
    page.get_by_role("link", name="Edit the grant of Acme").click()
    page.get_by_label("US dollars a month").fill("20")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("row", name="Acme")).to_contain_text("of $20.00")
    assert_accessible(page)
