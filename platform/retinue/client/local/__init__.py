"""Starts a session from a working tree, and brings its changes back."""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retinue.client.api import Client, session_path
from retinue.client.local.checkout import Checkout
from retinue.client.local.patching import apply_patch
from retinue.client.local.store import Record, Store
from retinue.client.terminal import safe_line
from retinue.client.types import Session

MAX_LISTED = 50


@dataclass(frozen=True)
class Applied:
    files: dict[str, str]  # `added`, `modified` or `deleted`, by path
    warnings: list[str]

    @property
    def summary(self) -> str:
        """Safe to print."""
        count = len(self.files)
        lines = [f"Applied changes to {count:,} file{'s' * (count > 1)}." if count else "Nothing new to apply."]
        lines += [f"  {status:<8} {safe_line(path)}" for path, status in list(self.files.items())[:MAX_LISTED]]
        if count > MAX_LISTED:
            lines.append(f"  and {count - MAX_LISTED:,} more")
        return "\n".join([*lines, *map(safe_line, self.warnings)])


async def start_here(client: Client, folder: Path, **fields: Any) -> Session:
    """Start a private session from the checkout that holds `folder`. Takes the fields of `POST /sessions`."""
    checkout = Checkout.around(folder)
    checkout.records.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=checkout.records) as draft:
        store = Store(checkout, Path(draft) / "store")
        tree = await asyncio.to_thread(store.snapshot)
        bundle = await asyncio.to_thread(store.bundle, tree)
        session = await client.start_from(bundle, **fields | {"private": True})
        store.save(Record(base=tree, applied=tree))
        store.folder.rename(checkout.folder_of(session.id))
    return session


async def apply(client: Client, session_id: str, folder: Path, *, everything: bool = False) -> Applied:
    """Bring in what the session has changed since the last time, or nothing at all if that does not apply cleanly."""
    checkout = Checkout.around(folder)
    session = await client.session(session_id)
    while session.parent:
        session = await client.session(session.parent)
    warnings = [] if session.has_ended else ["The session has not ended, so more may follow."]
    unsaved = (await client.get(session_path(session.id, "/diff")))["unsaved"]
    warnings += [f"{path} is too large for a patch, and was left out." for path in unsaved]
    patch = (await client.request("GET", session_path(session.id, "/patch"))).content
    store = Store(checkout, checkout.folder_of(session.id))
    return Applied(await asyncio.to_thread(apply_patch, store, patch, everything=everything), warnings)
