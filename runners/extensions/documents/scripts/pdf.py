from pathlib import Path

import pypdfium2

from runners.extensions.documents.scripts.kinds import ENCRYPTED

# markitdown finds tables, but reads only a few pages a second.
MAX_LAID_OUT_PAGES = 100


def convert(file: Path, kind: str) -> str:
    try:
        pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(file)]
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise SystemExit(ENCRYPTED) from None
        raise
    blank = [str(number) for number, text in enumerate(pages, 1) if not text.strip()]
    if len(blank) == len(pages):
        raise SystemExit("It holds no text, so it is probably a scan. Ask for a copy with text, or for images of it.")
    note = f"[Pages without text, perhaps scans: {', '.join(blank)}.]\n\n" if blank else ""
    if len(pages) > MAX_LAID_OUT_PAGES:
        return note + "\n\n".join(f"## Page {number}\n{text}" for number, text in enumerate(pages, 1)).replace("\r", "")
    from runners.extensions.documents.scripts import marked

    return note + marked.convert(file, kind).replace("\f", "\n")
