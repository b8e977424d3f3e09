"""Raster images, in the forms and sizes that every model with vision takes."""

import re
from io import BytesIO

MAX_BYTES = 3 << 20
MAX_SIDE = 2000
MAX_PIXELS = 64_000_000
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF....WEBP"}


def media_type_of(content: bytes) -> str | None:
    """By the first bytes alone, never by a name or by what the sender claims."""
    return next((f"image/{kind}" for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)


def fit_for_models(content: bytes, *, max_bytes: int = MAX_BYTES) -> bytes | None:
    """The image upright, still and small enough, or None for what is not a readable image."""
    if not media_type_of(content):
        return None
    from PIL import ExifTags, Image, ImageOps  # few servers need it, and it takes memory

    try:
        with Image.open(BytesIO(content), formats=list(_SIGNATURES)) as image:
            small = max(image.size) <= MAX_SIDE and len(content) <= max_bytes
            is_photo = image.format in ("JPEG", "MPO")
            image.draft(None, (MAX_SIDE, MAX_SIDE))
            if image.width * image.height > MAX_PIXELS:
                return None
            image.load()
            upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if small and upright and not getattr(image, "is_animated", False):
                return content
            copy = image.convert("RGBA" if image.has_transparency_data else "RGB")
        copy.thumbnail((MAX_SIDE, MAX_SIDE))
        ImageOps.exif_transpose(copy, in_place=True)
        if not is_photo:
            copy.save(output := BytesIO(), "PNG")
            if output.tell() <= max_bytes:
                return output.getvalue()
        flat = Image.new("RGB", copy.size, "white")
        flat.paste(copy, mask=copy if copy.mode == "RGBA" else None)
        flat.save(output := BytesIO(), "JPEG", quality=80)
        return output.getvalue()
    except OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError:
        return None
