"""Tells what a file is by its content, since names mislead."""

import zipfile
from pathlib import Path

SUFFIXES = {
    *(".pdf", ".docx", ".doc", ".xlsx", ".xlsm", ".xls", ".pptx", ".ppt", ".epub", ".ipynb"),
    *(".png", ".jpg", ".jpeg", ".gif", ".webp"),
}
DAMAGED = "It is damaged or incomplete"
ENCRYPTED = "It is encrypted. Ask for a copy without a password."

_MEMBERS = {
    "word/_rels/": "docx",
    "word/document": "docx",
    "xl/workbook.xml": "xlsx",
    "ppt/presentation.xml": "pptx",
    "META-INF/container.xml": "epub",
}


def kind_of(file: Path) -> str | None:
    with file.open("rb") as stream:
        start = stream.read(1024)
    suffix = file.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        return _archive_kind(file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound_kind(file)
    # Readers let a PDF begin anywhere in the first kilobyte.
    if start.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in start):
        return "pdf"
    return "ipynb" if suffix == ".ipynb" and start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") else None


def _archive_kind(file: Path) -> str | None:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        raise SystemExit(f"{DAMAGED}: its zip archive has no end.") from None
    names = [member.filename for member in members]
    kind = next((kind for start, kind in _MEMBERS.items() if any(name.startswith(start) for name in names)), None)
    if kind and ("META-INF/rights.xml" in names or any(member.flag_bits & 1 for member in members)):
        raise SystemExit(ENCRYPTED)
    return kind


def _compound_kind(file: Path) -> str | None:
    """Office's container of before 2007, in which it also keeps every file that has a password."""
    import olefile

    with olefile.OleFileIO(str(file)) as container:
        if container.exists("EncryptedPackage"):
            raise SystemExit(ENCRYPTED)
        for stream, suffix in (("WordDocument", ".docx"), ("PowerPoint Document", ".pptx")):
            if container.exists(stream):
                raise SystemExit(f"It is in the Office format of before 2007. Ask for a copy saved as {suffix}.")
        return "xls" if container.exists("Workbook") or container.exists("Book") else None
