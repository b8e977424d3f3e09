"""Every page, form, API route and listing command on a new team and on a large one, and a word's way to 100 viewers.

Run it from a checkout: python -m benchmarks.pages [--postgresql] [--all]
The product's web server and worker run in this process, so that their queries can be counted.
"""

import argparse
import os
from contextlib import ExitStack

import django

from scripts import with_servers


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__.partition("\n")[0])
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway PostgreSQL and Redis")
    parser.add_argument("--all", action="store_true", help="list every request, not only the slowest")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only what has such a name")
    options = parser.parse_args()
    with ExitStack() as servers:
        if options.postgresql:
            os.environ["TEST_DATABASE_URL"] = servers.enter_context(with_servers.postgresql(durable=True)).url
            os.environ["TEST_REDIS_URL"] = servers.enter_context(with_servers.redis()).url
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        django.setup()

        from benchmarks.pages.measuring import measure
        from benchmarks.pages.reporting import report

        report(*measure(options.only), everything=options.all)


if __name__ == "__main__":
    main()
