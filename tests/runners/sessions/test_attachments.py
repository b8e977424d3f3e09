import io
import os
from hashlib import md5

import pytest
from django.core.files.base import ContentFile
from PIL import Image as Pillow

from agents.llm.messages import Image, UserMessage
from runners.extensions.workspace.runtime import Workspace
from runners.loop.interface import Result
from runners.sessions import attachments, images, rewriting
from runners.sessions.models import Session, SessionFile
from tests.servers.model import call, fail, say


def picture(size=(40, 20), kind="PNG", **options):
    Pillow.new("RGB", size, "teal").save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def parts(*files):
    return [("files", file) for file in files]


def start(api, prompt, *files):
    return api.post("/sessions", data={"prompt": prompt}, files=parts(*files)).raise_for_status().json()["id"]


def test_files_reach_the_model_and_the_sandbox_and_come_back_after_a_restore(api, model, worker):
    large = os.urandom(9 << 20)
    look = call("bash", command="ls -A /project; cd ~/attachments; md5sum */*.bin | cut -c-32; cat */*.csv; ls */*.png")
    model.script("study", look, say("Seen."), look)
    session = start(api, "study", ("shot.png", picture()), ("../-Größe $(x).csv", b"a;b\r\n"), ("large.bin", large))
    assert api.wait(session)["status"] == "completed"
    shot, table, _ = api.events(session, "message.user")[0]["data"]["files"]
    told = next(each for each in model.requests_for("study")[0].messages if "study" in each.text)
    assert told.images == 1
    assert f"/home/agent/attachments/{table['id']}/-Größe $(x).csv (5 bytes)" in told.text

    worker.workspaces.discard(Session.unscoped.get(pk=session).workspace_id)
    api.message(session, "Again.")
    assert api.wait(session)["status"] == "completed"
    expected = f"{md5(large).hexdigest()}\na;b\r\n{shot['id']}/shot.png\n"
    assert [each["text"] for each in api.results(session)] == [expected, expected]
    assert sum(each.images for each in model.requests_for("study")[-1].messages) == 1

    download = api.get(f"/sessions/{session}/attachments/{table['id']}")
    assert (download.content, download.headers["Content-Type"]) == (b"a;b\r\n", "application/octet-stream")
    other = api.post("/sessions", json={}).json()["id"]
    assert api.get(f"/sessions/{other}/attachments/{table['id']}").status_code == 404
    api.delete(f"/sessions/{session}").raise_for_status()
    assert not SessionFile.unscoped.exists()


def test_a_model_without_vision_gets_a_note(api, model, worker):
    def step(request):
        has_images = any(each.images for each in request.messages)
        return fail(400, times=None, message="This model does not support image input.") if has_images else say("Ok.")

    model.script("look", step)
    assert api.wait(start(api, "look", ("shot.png", picture())))["result"] == "Ok."
    assert "images here were left out" in model.requests_for("look")[-1].prompt


def test_a_tool_can_return_images(api, model, worker, monkeypatch, client_as):
    def read(self, call):
        returned = (Image(media_type="image/png", data=data) for data in (picture(), b"<svg onload=alert(1)>"))
        return Result("A picture.", images=tuple(returned))

    monkeypatch.setattr(Workspace, "read", read)
    model.script("look", call("read", path="a.png"))
    session = api.run("look")["id"]
    [result] = api.results(session)
    [file] = result["files"]
    assert "Some images were left out" in result["text"]
    assert sum(each.images for each in model.requests_for("look")[-1].messages) == 1
    url = f"/t/acme/sessions/{session}/attachments/{file['id']}/?preview"
    member = client_as("member")
    assert f'<img src="{url}"' in member.get(f"/t/acme/sessions/{session}/").text
    assert (member.get(url).content, member.get(url)["Content-Type"]) == (picture(), "image/png")


def test_limits_are_stated_and_only_uploads_get_a_larger_body(api, model, monkeypatch, settings):
    session = api.post("/sessions", json={}).json()["id"]

    def refusal(*files, path=f"/sessions/{session}/messages"):
        reply = api.post(path, data={"text": "Here."}, files=parts(*files))
        return reply.status_code, reply.json()["errors"][0]["detail"]

    monkeypatch.setattr(attachments, "MAX_MESSAGE_BYTES", 2 << 20)
    monkeypatch.setattr(attachments, "MAX_SESSION_BYTES", 1 << 20)
    assert "can have 20 files" in refusal(*[("a", b"")] * 21)[1]
    assert refusal(("a", bytes(3 << 20))) == (400, "A message's files can total 2 MB.")
    assert "A session holds at most" in refusal(("a", bytes(2 << 20)))[1]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    assert refusal(("a", bytes(2000)), path=f"/sessions/{session}/cancel")[0] == 413
    assert api.post("/sessions", files=parts(("a", b"a"))).json()["errors"][0]["attr"] == "prompt"
    assert not SessionFile.unscoped.exists()


def test_an_upload_can_be_repeated_safely(api, model):
    def post(content):
        return api.post(
            "/sessions", data={"prompt": "a"}, files=parts(("a", content)), headers={"Idempotency-Key": "k"}
        )

    assert post(b"one").json()["id"] == post(b"one").json()["id"]
    assert post(b"two").status_code == 409
    assert SessionFile.unscoped.count() == 1


def test_a_photo_is_made_upright_and_small():
    exif = Pillow.Exif()
    exif[0x0112] = 6
    fitted = Pillow.open(io.BytesIO(images.fit_for_models(picture((4000, 1000), "JPEG", exif=exif))))
    assert (fitted.format, fitted.size) == ("JPEG", (500, 2000))


def test_many_large_images_are_compressed_to_fit_one_request(monkeypatch):
    Pillow.frombytes("RGB", (200, 200), os.urandom(120_000)).save(noise := io.BytesIO(), "PNG")
    monkeypatch.setattr(attachments, "MAX_IMAGE_BYTES", 200_000)
    uploads = attachments.read_uploads([ContentFile(noise.getvalue(), "a.png") for _ in range(3)])
    assert sum(len(each.image) for each in uploads) <= 200_000
    assert {each.content for each in uploads} == {noise.getvalue()}


@pytest.mark.parametrize("content", [b"", b"<svg/>", picture()[:50], b"GIF89a", picture(kind="BMP")], ids=len)
def test_what_is_no_readable_image_stays_a_plain_file(content):
    assert images.fit_for_models(content) is None


def test_the_oldest_images_leave_a_conversation_that_has_too_many():
    shown = (Image(media_type="image/png", data=b"x"),)
    messages = [UserMessage(text="Look.", images=shown)] * rewriting.MAX_IMAGES
    assert rewriting.with_fewer_images(messages[1:], room_for=shown) == messages[1:]
    fewer = rewriting.with_fewer_images(messages, room_for=shown)
    assert [len(each.images) for each in fewer] == [0] * 31 + [1] * 29
    assert "no longer shown" in fewer[0].text


def test_a_refused_task_says_that_its_files_must_be_attached_again(client_as, model):
    fields = {"prompt": "Look", "repository": "no name", "files": ContentFile(b"x", name="notes.txt")}

    assert "Attach your files again" in client_as("member").post("/t/acme/sessions/", fields).text
