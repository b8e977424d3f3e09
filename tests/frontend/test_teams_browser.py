from playwright.sync_api import expect

from tests.fixtures.browser import assert_accessible
from tests.fixtures.teams import PASSWORD


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def confirm(page, name):
    press(page, name)
    page.get_by_role("dialog").locator("[value=yes]").click()


def join(page, link, name):
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    assert_accessible(page)
    press(page, "Create account and join")
    page.wait_for_url("**/t/acme/**")


def test_an_owner_invites_and_removes_an_admin(server, new_page):
    owner, admin = new_page(), new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    settings = f"{server.url}/t/acme/settings"
    join(owner, server.output("team", "create", "acme", "--owner", "owner@example.com"), "Owner")

    owner.goto(f"{settings}/members/")
    owner.get_by_label("Email").fill("admin@example.com")
    owner.get_by_label("Role").select_option("admin")
    press(owner, "Create invitation")
    link = owner.locator("[data-secret] code").inner_text()
    assert_accessible(owner)
    owner.evaluate("location.reload()")
    expect(owner.locator("[data-secret]")).to_have_count(0)
    referers = []
    admin.on("request", lambda request: referers.append(request.headers.get("referer", "")))
    join(admin, link, "Admin")

    admin.goto(f"{settings}/keys/")
    admin.get_by_label("Name", exact=True).fill("Laptop")
    press(admin, "Create key")
    expect(admin.locator("[data-secret] code").first).to_contain_text("rtn_key_")
    assert_accessible(admin)

    owner.goto(f"{settings}/members/")
    owner.get_by_role("link", name="Manage admin@example.com").click()
    confirm(owner, "Remove member")
    expect(owner.get_by_role("heading", name="Keys made by former members")).to_be_visible()
    confirm(owner, "Revoke Laptop")
    expect(owner.get_by_text("No keys yet")).to_be_visible()
    owner.get_by_role("link", name="Audit log").click()
    expect(owner.get_by_text("Key revoked · Laptop")).to_be_visible()

    assert admin.goto(f"{settings}/members/").status == 404
    assert admin.goto(link).status == 404
    assert link.rpartition("/")[2] not in server.process.log + "".join(referers)
