"""What a repository, a skill and a catalog may hold. Each limit is far above what public repositories need."""

from retinue.core.git import MIB

NAME_LENGTH = 128
SLUG_LENGTH = 64
DESCRIPTION_LENGTH = 4096
SKILL_FILE_BYTES = 1 * MIB

FILE_BYTES = 25 * MIB
FILES_IN_SKILL = 5000
BYTES_IN_SKILL = 64 * MIB
PATH_BYTES = 1024
FOLDER_DEPTH = 20
LINK_HOPS = 16

SKILLS_IN_REPOSITORY = 10_000
TREE_ENTRIES = 200_000
FILES_IN_ALL_SKILLS = 1_000_000  # nested skills and linked folders count a file more than once
REPOSITORY_BYTES = 512 * MIB
REPOSITORY_SECONDS = 180

SKILLS_IN_CATALOG = 10_000
BYTES_IN_CATALOG = 1024 * MIB


def in_mib(size: int) -> str:
    return f"{size / MIB:,.1f}".removesuffix(".0") + " MiB"
