import random
from functools import partial

import nh3
import pytest
from markdown_it import MarkdownIt

from agents.mcp.models import McpServer
from agents.repositories.connection import github_disconnect
from tests.fixtures.repositories import CHECK, SHOP, TOKEN, diff, passes_its_test
from tests.fixtures.skills import refusal, skill_md
from tests.fixtures.teams import at_once
from tests.servers.model import call, say

pytestmark = pytest.mark.usefixtures("worker", "shop")


@pytest.fixture
def changed(api, model):
    def run(command="echo new > new.txt", **fields):
        model.script("Change it", call("bash", command=command), say("Changed."), call("bash", command="touch more"))
        return api.run("Change it", **{"repository": SHOP, **fields})["id"]

    return run


def publish(api, session_id, **fields):
    return api.post(f"/sessions/{session_id}/publish", json=fields)


def branches(github):
    return github.git(SHOP, "for-each-ref", "--format=%(refname:short)").split()


def test_from_a_failing_test_through_review_to_a_pull_request(api, model, github, github_api, shop, skills, tmp_path):
    shop(checks=CHECK)
    [skill] = skills.install({"lint/SKILL.md": skill_md("lint")})
    model.script(
        "Fix the total",
        call("bash", command=CHECK),
        call("edit", path="cart.py", old_text="max(prices)", new_text="0 + sum(prices)"),
        say("It adds now."),
        # Not back to the first length: within one second, Python would take its compiled copy for current.
        call("edit", path="cart.py", old_text="0 + sum(prices)", new_text="sum(list(prices))"),
        call("bash", command=CHECK),
        call("publish", title="Add prices up", body="It took the largest."),
    )
    main = github.git(SHOP, "rev-parse", "main")
    session_id = api.run("Fix the total", repository=SHOP)["id"]
    assert api.results(session_id)[0]["details"]["exit_code"] == 1
    assert "+    return 0 + sum(prices)" in diff(api, session_id)["cart.py"]["patch"]
    published = publish(api, session_id).raise_for_status().json()
    [pull] = github_api.pulls
    assert published == {"branch": f"retinue/{session_id}", "pull_request_url": pull["html_url"]}
    assert (pull["title"], pull["base"]["ref"]) == ("Fix the total", "main")

    api.message(session_id, "cart.py:5 The zero is not needed. Then publish.")
    api.wait(session_id)

    assert api.results(session_id)[-1]["details"] == published
    assert (len(github_api.pulls), pull["title"]) == (1, "Add prices up")
    assert pull["body"].startswith("It took the largest.\n\n---\n### Receipt")
    for fact in (
        "API key tests",
        "Snapshot",
        skill["commit"],
        "compatible/scripted",
        f"`{CHECK}` exited with 0",
        "Cost",
    ):
        assert fact in pull["body"], pull["body"]
    assert github.git(SHOP, "log", "--format=%s", f"main..{published['branch']}") == "Add prices up\nFix the total"
    assert (branches(github), github.git(SHOP, "rev-parse", "main")) == (["main", published["branch"]], main)
    assert passes_its_test(github, published["branch"], tmp_path / "clone")


def test_retries_and_races_open_one_pull_request_with_one_commit(api, changed, github, github_api):
    session_id = changed()
    github_api.lose_next_reply = True
    assert publish(api, session_id).status_code == 502
    assert publish(api, session_id).status_code == 200
    github_api.pulls[0]["state"] = "closed"
    assert publish(api, session_id).status_code == 200
    assert len(github_api.pulls) == 1

    raced = changed()
    replies = at_once(*[partial(publish, api, raced, title=title) for title in "abc"])

    assert [reply.status_code for reply in replies] == [200] * 3
    assert len(github_api.pulls) == 2
    assert github.git(SHOP, "rev-list", "--count", f"main..retinue/{raced}") == "1"


def test_only_the_change_is_sent_after_the_base_has_moved_on(api, changed, github, github_api):
    github.commit(SHOP, {"noise": random.Random(0).randbytes(500_000)})
    github.git(SHOP, "tag", "v1", "main")
    session_id = changed(ref="v1")
    github.git(SHOP, "tag", "-d", "v1")
    github.commit(SHOP, {"later": "later"})

    publish(api, session_id).raise_for_status()

    assert github.received < 50_000
    assert github_api.pulls[0]["base"]["ref"] == "main"


def test_a_persons_commit_on_the_branch_is_never_undone(api, changed, github):
    session_id = changed()
    branch = publish(api, session_id).json()["branch"]
    theirs = github.commit(SHOP, {"by-hand": "mine"}, branch=branch)

    assert refusal(publish(api, session_id))[:2] == (409, "branch_moved")
    assert github.git(SHOP, "rev-parse", branch) == theirs


@pytest.mark.parametrize(
    ("command", "body", "place"),
    [
        (f"touch a z; printf '\\0{TOKEN}' > key.bin", "", "key.bin"),
        (f"touch {TOKEN}", "", "The name of a file"),
        ("touch a", f"Use {TOKEN}.", "The title or description"),
    ],
)
def test_a_stored_secret_is_never_published(api, changed, github, command, body, place):
    reply = publish(api, changed(command), body=body)

    assert refusal(reply)[:2] == (422, "holds_secret")
    assert refusal(reply)[2].startswith(place)
    assert TOKEN not in reply.text
    assert branches(github) == ["main"]


def test_each_refusal_says_what_is_missing(api, changed, model, github, github_api, actor_as):
    assert refusal(publish(api, changed(repository="")))[:2] == (409, "no_repository")
    assert "publish" not in str(model.requests_for("Change it")[0].tools)
    assert refusal(publish(api, changed("true")))[:2] == (409, "no_changes")
    session_id = changed()
    assert refusal(publish(api, session_id, title="x" * 257))[:2] == (400, "invalid")

    github.git(SHOP, "config", "receive.hideRefs", "refs/heads/retinue")
    assert "GitHub refused the push: deny updating" in refusal(publish(api, session_id))[2]
    github.tokens[SHOP] = "another"
    assert "cannot read it or has expired" in refusal(publish(api, session_id))[2]
    github_disconnect(actor=actor_as("owner"))
    assert refusal(publish(api, session_id))[:2] == (409, "not_connected")


def test_no_description_can_swallow_the_receipt(api, changed, github_api):
    session_id = changed()
    tidy = "Fixed.\n\n<details>\n\nMore\n\n</details>\n\n```sh\nmake\n```"

    for body in ("Fixed.\n\n<!-- the rest", "Fixed.\n\n````\ncut short", "<details>\n\nFixed.", tidy):
        publish(api, session_id, body=body).raise_for_status()

        sent = github_api.pulls[0]["body"]
        shown = nh3.clean(MarkdownIt().render(sent))
        assert "<h3>Receipt</h3>" in shown
        assert shown.endswith("</ul>\n")
        assert body in sent
    assert sent.startswith(tidy)


def test_the_ordinary_words_beside_a_secret_can_be_published(api, changed, team):
    server = McpServer(team=team, name="docs")
    server.seal('{"token": "made-up-bearer-token", "scope": "repository_read"}')
    server.save()

    assert publish(api, changed("echo repository_read > new.txt")).status_code == 200
    assert refusal(publish(api, changed("echo made-up-bearer-token > new.txt")))[:2] == (422, "holds_secret")
