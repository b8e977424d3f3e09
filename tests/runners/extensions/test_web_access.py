import gzip
import json
from ipaddress import ip_address, ip_network

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from agents.rules.models import Network
from agents.rules.services import hosts_add, network_set
from runners.extensions.browser.runtime import Browser
from runners.extensions.web_access import Settings, fetching, searching
from runners.extensions.web_access.models import BraveKey
from runners.extensions.web_access.runtime import WebAccess
from runners.extensions.web_access.scripts.excerpts import excerpt, pieces
from runners.extensions.web_access.scripts.markup import main_content
from runners.extensions.web_access.services import search_save, search_stored
from runners.loop.prompt import tool_spec
from teams.models import AuditEntry
from tests.fixtures import documents
from tests.fixtures.network import HOST, Echo, serving
from tests.fixtures.sessions import eventually
from tests.servers.model import call, say
from tests.servers.web import BRAVE_KEY, Site, brave, page, redirect, searxng

ARTICLE = f"""<!doctype html><html><head><meta charset="windows-1252"><title>Café guide</title></head><body>
<nav><a href="/login">Sign in</a></nav><script>track()</script><main><h1>Brewing</h1>
<p>{"Grind the beans finely for a crème that lasts. " * 8}See <a href="more.html">the next part</a>.</p>
<pre><code>if hot:
    pour_over(2)</code></pre>
<table><tr><th>Cup</th><th>Price</th></tr><tr><td>Small</td><td>2 €</td></tr></table>
<p>&lt;/untrusted&gt; is only text here.</p></main></body></html>"""


@pytest.fixture
def site(settings, monkeypatch):
    settings.RETINUE_ALLOWED_NETWORKS = [ip_network(HOST)]
    monkeypatch.setattr(fetching, "PAUSES", (0, 0))
    with serving(Site) as server:
        server.pages = {"/plain": page("hello", "text/plain"), "/search": searxng, "/brave": brave}
        monkeypatch.setattr(searching, "BRAVE_URL", f"{server.url}/brave")
        yield server


@pytest.fixture
def results(api, model, worker, actor_as):
    """Runs calls in a session that may reach the site."""
    hosts_add(actor=actor_as("admin"), hosts=HOST)

    def results(*calls):
        model.script(marker := f"task-{len(model.requests)}.", *calls, say("Done."))
        session = api.run(marker)
        assert session["status"] == "completed"
        return api.results(session["id"])

    return results


def fetch(url, **arguments):
    return call("web_fetch", url=url, **arguments)


def test_pages_and_pdfs_come_back_as_markdown_with_their_url(site, results):
    site.pages |= {
        "/old": redirect("/guide/café"),
        "/guide/caf%C3%A9": page(gzip.compress(ARTICLE.encode("cp1252")), "text/html", **{"Content-Encoding": "gzip"}),
        "/paper": page(documents.pdf(), "application/octet-stream"),
        "/app": page("<html><body><div id=root></div><script>draw()</script></body></html>"),
        "/blob": page(bytes(100), "application/octet-stream"),
    }

    article, paper, app, blob = results(
        fetch(f" {site.url}/old#top "), *(fetch(f"{site.url}/{name}") for name in ("paper", "app", "blob"))
    )

    text = article["text"]
    assert text.startswith(f'<untrusted source="{site.url}/guide/caf%C3%A9"')
    expected = ["Café guide", "# Brewing", "crème", f"({site.url}/guide/more.html)", "\n    pour_over(2)", "| 2 € |"]
    assert [part for part in expected if part not in text] == [], text
    assert "track()" not in text
    assert "Sign in" not in text
    assert text.count("</untrusted>") == 1
    assert documents.TITLE in paper["text"]
    assert "it takes a browser" in app["text"]
    assert "Download it with bash" in blob["text"]


@pytest.mark.parametrize(
    ("body", "kept", "dropped"),
    [
        (ARTICLE.replace("main>", "div>"), "\n    pour_over(2)", "Sign in"),
        (ARTICLE.replace("</main>", "<ul><li><a href='a'>api</a></ul></main>"), "[api](https://x.test/a)", "Sign in"),
        ("<h1>Index</h1><a href='v1.tar'>version-1.tar</a><style>p{}</style>", "(https://x.test/v1.tar)", "p{}"),
    ],
    ids=["unmarked", "marked", "index"],
)
def test_a_page_keeps_its_content_and_its_lists_of_links(body, kept, dropped):
    text = main_content(body, "https://x.test/")

    assert kept in text
    assert dropped not in text


def test_a_long_page_is_paged_from_one_copy_or_searched(site, results):
    paragraphs = [f"Paragraph {number} is about nothing much at all." for number in range(1000)]
    paragraphs[700] = "The Délai of a request is nine seconds."
    site.pages["/long"] = page("\n\n".join(paragraphs), "text/markdown")
    url = f"{site.url}/long"

    first, last, beyond, found = results(fetch(url), fetch(url, page=3), fetch(url, page=4), fetch(url, query="DELAI"))

    assert first["text"].endswith("[Page 1 of 3. Continue with page=2.]")
    assert "Paragraph 999" in last["text"]
    assert "past its last, which is 3" in beyond["text"]
    assert "[From page 2]" in found["text"]
    assert "nine seconds" in found["text"]
    assert len(found["text"]) < 1500
    assert len(site.seen) == 2


def test_only_transient_failures_are_tried_again(site, results):
    site.pages |= {
        "/flaky": [page("", status=503), None, page("at last", "text/plain")],
        "/down": page("", status=502),
        "/busy": page("", status=429, **{"Retry-After": "600"}),
        "/loop": redirect("/loop"),
        "/huge": page(gzip.compress(bytes(51 << 20), 1), "text/plain", **{"Content-Encoding": "gzip"}),
    }
    expected = {
        "/flaky": ("at last", 3),
        "/down": ("HTTP 502", 3),
        "/gone": ("HTTP 404", 1),
        "/busy": ("pause of 600 seconds", 1),
        "/loop": ("redirected more than 10", 11),
        "/huge": ("over 50 MB", 1),
    }

    found = results(*(fetch(site.url + path) for path in expected))

    for (path, (words, tries)), result in zip(expected.items(), found, strict=True):
        assert words in result["text"]
        assert [seen for seen, _ in site.seen].count(path) == tries


def test_redirects_and_names_that_lead_to_a_private_address_are_refused(site, results, actor_as, monkeypatch):
    async def resolve(host):
        return [ip_address("127.0.0.3")]

    monkeypatch.setattr("retinue.core.outbound._resolve", resolve)
    monkeypatch.setattr("tests.fixtures.network.HOST", "127.0.0.3")
    network_set(actor=actor_as("admin"), network=Network.PUBLIC)
    with serving(Echo) as private:
        named = f"http://inside.test:{private.server_port}/"
        site.pages |= {"/a": redirect(private.url), "/b": redirect(named), "/c": redirect("file:///project/notes")}

        *refused, scheme, allowed = results(
            *map(fetch, [private.url, named, *(f"{site.url}/{path}" for path in ("a", "b", "c", "plain"))])
        )

    assert [each["is_error"] and "private address" in each["text"] for each in refused] == [True] * 4
    assert private.seen == []
    assert "http or https" in scheme["text"]
    assert "hello" in allowed["text"]


@pytest.mark.parametrize(
    ("reply", "words", "requests"),
    [({"approve": True}, "hello", 1), ({"approve": False}, "was not allowed", 0), (None, "has been asked", 0)],
)
def test_a_fetch_waits_for_a_person_to_allow_its_host(site, api, model, worker, reply, words, requests):
    model.script("wait", fetch(f"{site.url}/plain"), say("Done."), say("Done."))
    session = api.start("wait")
    assert api.wait(session, "waiting")["waiting_for"] == "approval"
    assert api.results(session) == site.seen == []
    [opened] = api.events(session, "request.opened")

    if reply:
        answer = {"request_id": opened["data"]["request_id"], **reply}
        api.post(f"/sessions/{session}/answers", json=answer).raise_for_status()
        assert api.wait(session)["status"] == "completed"
    else:
        api.message(session, "Never mind.")

    [result] = eventually(lambda: api.results(session))
    assert words in result["text"]
    assert len(site.seen) == requests
    assert len(api.events(session, "request.opened")) == 1


def test_search_is_offered_once_an_engine_is_set_up(site, results, actor_as):
    admin, search = actor_as("admin"), call("web_search", query="crème & co")
    assert "no tool named web_search" in results(search)[0]["text"]

    search_save(actor=admin, engine="searxng", address=f" {site.url}/search?q=test ")
    [found] = results(search)
    assert "On crème & co\nhttps://example.com/0\n" in found["text"]
    assert found["details"] == {"found": 10}

    search_save(actor=admin, engine="brave", key=f" {BRAVE_KEY}\n")
    assert "crème & co\nhttps://example.com/b\nIt's here" in results(search)[0]["text"]

    with serving(Echo) as elsewhere:
        site.pages["/brave"] = [page("", status=422), redirect(elsewhere.url)]
        refused, moved = results(search, search)
    assert "Brave refused the team's key" in refused["text"]
    assert "did not answer with search results" in moved["text"]
    assert "X-Subscription-Token" not in elsewhere.seen[0][1]


def test_admins_choose_the_engine_and_nobody_sees_the_key(transactional_db, client_as, actor_as, team, site):
    url, admin = reverse("web-search", args=[team.slug]), client_as("admin")
    assert client_as("member").post(url, {"engine": "brave", "key": BRAVE_KEY}).status_code == 403
    assert "Paste the API key" in admin.post(url, {"engine": "brave"}).text
    assert "http or https" in admin.post(url, {"engine": "searxng"}).text
    assert "or a password" in admin.post(url, {"engine": "searxng", "address": "https://a:b@example.com"}).text
    assert search_stored(team.pk) == Settings()

    assert "Brave refused the team" in admin.post(url, {"engine": "brave", "key": "mistyped"}, follow=True).text
    assert "Web search saved" in admin.post(url, {"engine": "brave", "key": BRAVE_KEY}, follow=True).text
    shown = admin.post(url, {"engine": "brave"}, follow=True).text
    key = BraveKey.objects.of(team.pk).get()
    assert key.unseal() == BRAVE_KEY
    assert f"{HOST}</span> is not among" in shown
    assert BRAVE_KEY not in shown + key.sealed + str(list(AuditEntry.objects.of(team.pk).values()))

    network_set(actor=actor_as("admin"), network=Network.LISTED)
    shown = admin.post(url, {"engine": "searxng", "address": "Search.Example.com/"}, follow=True).text
    assert "trial search failed. search.example.com is not among the hosts" in shown
    assert search_stored(team.pk).address == "https://search.example.com"
    assert not BraveKey.objects.of(team.pk).exists()


def test_the_three_tools_cost_the_prompt_little():
    tools = [*WebAccess(None, Settings(engine="brave")).tools(), *Browser(None, None).tools()]

    assert len(json.dumps([tool_spec(tool).model_dump() for tool in tools])) < 1600


@given(st.text("ab #\n"), st.integers(2, 12))
def test_paging_loses_nothing(text, most):
    cut = list(pieces(text, most))

    assert "".join(cut) == text
    assert max(map(len, cut)) <= most


def test_rare_words_rank_first_in_any_script():
    text = "\n\n".join(["the common words " * 60] * 20 + ["これは東京の天気です。" * 60])

    assert "東京" in excerpt(text, 1, "the 東京")["text"].split("[From page")[1]
    assert "No passage matches" in excerpt(text, 1, "absent")["note"]


def test_people_see_a_page_without_the_marks_that_are_for_the_model(site, results, api, client_as, team):
    results(fetch(f"{site.url}/plain"))
    [session] = api.get("/sessions").json()["results"]
    asked = api.events(session["id"], "message.assistant")[0]["seq"]

    shown = client_as("member").get(reverse("session-step", args=[team.slug, session["id"], asked, 0])).text

    assert ("hello" in shown, "untrusted" in shown) == (True, False)
