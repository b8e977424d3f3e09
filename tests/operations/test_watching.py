"""Logs, metrics and the readiness check."""

import json
import logging

import httpx2
import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from retinue.server.logs import JsonLines
from runners.worker.models import Runner
from teams.tokens import HideLinkTokens
from tests.fixtures.sessions import eventually

TOKEN = "made-up-metrics-token-0123456789abcdef"


def test_a_server_reports_on_itself(installation):
    process = installation.up(RETINUE_LOG_FORMAT="JSON", RETINUE_LOG_LEVEL="info", RETINUE_METRICS_TOKEN=TOKEN)
    api = installation.team_api()
    session = api.run("Go")["id"]
    link = installation.setup_link
    assert httpx2.post(link).status_code == 403
    assert httpx2.get(f"{installation.url}/readyz").json() == {"status": "ok"}

    def scrape(token):
        return httpx2.get(f"{installation.url}/metrics", headers={"Authorization": f"Bearer {token}", "Host": "pod"})

    assert scrape(TOKEN[:-1]).status_code == httpx2.get(f"{installation.url}/metrics").status_code == 401
    samples = (sample for family in text_string_to_metric_families(scrape(TOKEN).text) for sample in family.samples)
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert (values["retinue_sessions", "completed"], values["retinue_sessions", "queued"]) == (1, 0)
    assert values["retinue_workers",] == values["retinue_recent_model_calls",] == 1
    assert values["retinue_recent_tokens", "input"] > 0
    assert values["retinue_http_request_seconds_count", "api-sessions", "201"] == 1

    eventually(lambda: "The session is completed." in process.log)
    records = [json.loads(line) for line in process.log.splitlines() if line.startswith("{")]
    about_it = [record for record in records if record.get("session_id") == session]
    assert {record["team_id"] for record in about_it} == {1}
    assert {"retinue.requests", "runners.worker.run"} <= {record["logger"] for record in about_it}
    assert not any("team_id" in record for record in records if record.get("route") == "link")
    assert link.rpartition("/")[2] not in json.dumps(records)


def test_a_traceback_is_one_line_without_tokens():
    token = "rtn_link_" + "0a" * 24
    try:
        raise ValueError(token)
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "It failed.", "exc_info": (ValueError, error, error.__traceback__)})
    HideLinkTokens().filter(record)

    line = JsonLines().format(record)

    assert json.loads(line)["traceback"].endswith("ValueError: rtn_link_[hidden]")
    assert token not in line
    assert "\n" not in line


@pytest.mark.django_db
def test_readiness_names_what_is_missing_while_health_stays_good(client):
    def problem():
        reply = client.get("/readyz")
        assert (reply.status_code, client.get("/healthz").status_code) == (503, 200)
        return reply.json()["status"]

    assert problem() == "No worker is running."
    Runner.objects.create(id="one", seen_at=timezone.now())
    assert client.get("/readyz").status_code == 200
    MigrationRecorder(connection).record_unapplied("sessions", "0001_initial")
    assert "retinue migrate" in problem()
    assert client.get("/metrics").status_code == 404
