import asyncio
from collections.abc import Awaitable


async def finished[Result](work: Awaitable[Result]) -> Result:
    """A cancellation waits until the work is done. A second one does not."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
