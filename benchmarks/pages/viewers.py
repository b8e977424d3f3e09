"""The viewers' own process. Reads a socket's address and their cookies, and prints when each saw each word."""

import asyncio
import json
import re
import time

from websockets.asyncio.client import connect

WORD = re.compile(r"word(\d{4})")
LAST_WORDS = "That was all."


async def watch(socket):
    seen = {}
    async with socket:
        async for message in socket:
            now = time.time()
            for number in WORD.findall(message):
                seen.setdefault(int(number), now)
            if LAST_WORDS in message:
                break
    return seen


async def main(origin, address, cookies):
    sockets = []
    for cookie in cookies:
        sockets.append(await connect(address, origin=origin, additional_headers={"Cookie": cookie}, proxy=None))
        await sockets[-1].recv()
    print("ready", flush=True)
    print(json.dumps(await asyncio.wait_for(asyncio.gather(*map(watch, sockets)), 90)))


if __name__ == "__main__":
    asyncio.run(main(**json.loads(input())))
