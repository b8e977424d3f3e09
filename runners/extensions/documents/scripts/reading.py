"""Gets a file ready for `read`."""

from base64 import b64encode
from pathlib import Path

from runners.extensions.documents.scripts.converting import converted
from runners.extensions.documents.scripts.kinds import DAMAGED, SUFFIXES, kind_of
from runners.sessions.images import MAX_PIXELS, fit_for_models, media_type_of


def prepare(path: str, max_file_mb: int, images: bool) -> dict[str, str]:
    """The path of its Markdown, or its image. Neither for a file that is no document."""
    file = Path(path).expanduser() if path.startswith("~/") else Path(path)
    try:
        if not file.is_file():
            return {}
        with file.open("rb") as stream:
            media_type = media_type_of(stream.read(16))
    except OSError:
        return {}
    kind = media_type or kind_of(file)
    if not kind:
        suffix = file.suffix.lower()
        return {"note": f"Despite its name, this is not a valid {suffix} file."} if suffix in SUFFIXES else {}
    if (size := file.stat().st_size) > max_file_mb << 20:
        raise SystemExit(f"It has {size / (1 << 20):.1f} MB, and the limit is {max_file_mb} MB.")
    if not media_type:
        return {"path": str(converted(file, kind))}
    if not images:
        raise SystemExit("It is an image, and this team shows the model none.")
    image = fit_for_models(file.read_bytes())
    if image is None:
        raise SystemExit(f"{DAMAGED}, or has over {MAX_PIXELS // 1_000_000} megapixels.")
    return {"note": "The image is attached.", "image": b64encode(image).decode()}
