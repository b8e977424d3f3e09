"""A web site whose answers a test sets, which also stands in for SearXNG and Brave."""

import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

BRAVE_KEY = "brave-key-for-tests-1234"


def page(body, content_type="text/html; charset=utf-8", status=200, **headers):
    return status, {"Content-Type": content_type, **headers}, body.encode() if isinstance(body, str) else body


def redirect(location):
    return page("", status=302, Location=location)


def searxng(query, headers):
    if query.get("format") != ["json"]:
        return page("<html>Results</html>")
    results = [{"url": f"https://example.com/{n}", "title": f"On {query['q'][0]}", "content": None} for n in range(30)]
    return page(json.dumps({"query": query["q"][0], "results": results}), "application/json")


def brave(query, headers):
    if headers["X-Subscription-Token"] != BRAVE_KEY:
        return page('{"type": "ErrorResponse"}', "application/json", 422)
    hit = {"url": "https://example.com/b", "title": query["q"][0], "description": "It&#x27;s <strong>here</strong>"}
    return page(json.dumps({"type": "search", "web": {"results": [hit]}}), "application/json")


class Site(BaseHTTPRequestHandler):
    """`server.pages` has, by path, an answer, a function that gives one, or a list to use up. None hangs up."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.seen.append((url.path, self.headers))
        answer = self.server.pages.get(url.path, page("", status=404))
        answer = answer.pop(0) if isinstance(answer, list) else answer
        if answer is None:
            return
        status, headers, body = answer(parse_qs(url.query), self.headers) if callable(answer) else answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
