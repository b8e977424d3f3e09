"""A session's files: what people attach to a message, and the images that tools return."""

import mimetypes
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import Sum
from django.http import HttpResponse

from agents.llm.messages import Image
from retinue.core.downloads import download
from retinue.core.errors import Invalid, NotFound
from retinue.core.text import storable
from runners.sessions import images
from runners.sessions.events import FileRef
from runners.sessions.models import Session, SessionFile
from runners.sessions.rewriting import MAX_IMAGE_BYTES
from teams.files import file_read, files_store

MB = 1 << 20
MAX_FILES = 20
MAX_MESSAGE_BYTES = 50 * MB
MAX_SESSION_BYTES = 500 * MB
# Under the 255 that file systems allow.
_MAX_STEM_BYTES, _MAX_SUFFIX_BYTES = 200, 40
SESSION_FULL = f"A session holds at most {MAX_SESSION_BYTES // MB} MB of files."


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    image: bytes | None = None  # what models are shown

    @property
    def fingerprint(self) -> str:
        return f"{sha256(self.content).hexdigest()} {self.name}"


def read_uploads(files: Sequence[File[Any]]) -> list[Upload]:
    """Check and read a request's files. It may scale images, so call it before a transaction."""
    if len(files) > MAX_FILES:
        raise Invalid(f"A message can have {MAX_FILES} files. Put them in an archive.", attr="files")
    if sum(file.size for file in files) > MAX_MESSAGE_BYTES:
        raise Invalid(f"A message's files can total {MAX_MESSAGE_BYTES // MB} MB.", attr="files")
    contents = [(file.name or "", file.read()) for file in files]
    # Together they must fit one request.
    share = min(images.MAX_BYTES, MAX_IMAGE_BYTES // (len(files) or 1))
    return [
        Upload(_safe_name(name), content, images.fit_for_models(content, max_bytes=share)) for name, content in contents
    ]


def attach(session: Session, uploads: Sequence[Upload]) -> tuple[FileRef, ...]:
    if not uploads:
        return ()
    with transaction.atomic():
        held = SessionFile.objects.of(session.team_id).filter(session=session).aggregate(size=Sum("file__size"))
        if (held["size"] or 0) + sum(len(upload.content) for upload in uploads) > MAX_SESSION_BYTES:
            raise Invalid(f"{SESSION_FULL} Start a new one.", attr="files")
        contents = [content for upload in uploads for content in (upload.content, upload.image or upload.content)]
        stored = files_store(team_id=session.team_id, contents=contents)
        attached = []
        for upload, file, image in zip(uploads, stored[::2], stored[1::2], strict=True):
            row = SessionFile(team_id=session.team_id, session=session, name=upload.name, file=file)
            row.image = image if upload.image else None
            row.save(force_insert=True)
            attached.append(FileRef(id=row.pk, name=row.name, size=file.size, is_image=bool(upload.image)))
    return tuple(attached)


def keep_tool_images(session: Session, returned: Sequence[Image]) -> tuple[tuple[FileRef, ...], str]:
    """Return what was kept, and a note for the model if that is not all. Their bytes are never decoded here."""
    uploads = [
        Upload(f"image{mimetypes.guess_extension(media_type) or ''}", image.data, image.data)
        for image in returned[:MAX_FILES]
        if (media_type := images.media_type_of(image.data)) and len(image.data) <= images.MAX_BYTES
    ]
    try:
        kept = attach(session, uploads)
    except Invalid:
        return (), f"\n[The images were left out. {SESSION_FULL}]"
    rule = f"A result takes {MAX_FILES} PNG, JPEG, GIF or WebP images of up to {images.MAX_BYTES // MB} MB."
    return kept, "" if len(kept) == len(returned) else f"\n[Some images were left out. {rule}]"


def load_images(team_id: int, files: Iterable[FileRef]) -> tuple[Image, ...]:
    wanted = [file.id for file in files if file.is_image]
    if not wanted:
        return ()
    found = dict(SessionFile.objects.of(team_id).filter(pk__in=wanted).values_list("pk", "image__content"))
    contents = (bytes(found[file_id]) for file_id in wanted if file_id in found)
    return tuple(Image(media_type=images.media_type_of(data) or "", data=data) for data in contents)


def content_of(team_id: int, file: FileRef) -> bytes:
    return file_read(team_id=team_id, file_id=SessionFile.objects.of(team_id).get(pk=file.id).file_id)


def file_response(session: Session, file_id: str, *, preview: bool = False) -> HttpResponse:
    """The file as a download. Only the preview of a raster image shows in a browser."""
    row = SessionFile.objects.of(session.team_id).filter(session=session, pk=file_id).first()
    stored_id = row and (row.image_id if preview else row.file_id)
    if not (row and stored_id):
        raise NotFound
    content = file_read(team_id=session.team_id, file_id=stored_id)
    if not preview:
        return download(content, name=row.name)
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private, max-age=600"}
    return HttpResponse(content, content_type=images.media_type_of(content), headers=headers)


def _safe_name(name: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in unicodedata.normalize("NFC", storable(name)))
    path = PurePosixPath(re.sub(r"[/\\<>]", "_", printable).strip())
    parts = ((path.stem, _MAX_STEM_BYTES), (path.suffix, _MAX_SUFFIX_BYTES))
    short = "".join(part.encode()[:limit].decode(errors="ignore") for part, limit in parts)
    return short if short.strip(".") else "file"
