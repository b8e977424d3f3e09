"""Tells a command that reports on its work from one whose output may be the very thing asked for."""

import re
import shlex

LONGEST = 4000

_WRAPPER = re.compile(
    r"(?:(?:\w+=\S*|env|time|nice|timeout \S+|npx(?: -\S+)*|bunx|(?:uv|poetry|pipenv|pdm|hatch) run(?: -\S+)*"
    r"|(?:bundle|pnpm) exec|(?:\S*/)?(?:python[\d.]*|coverage run) -m) )*(?:\S*/)?"
)
_REPORTS = re.compile(
    r"""(?: pytest | py\.test | unittest | tox | nox | jest | vitest | mocha | playwright\ test | rspec | phpunit
          | ctest | node\ --test | (?:python[\d.]*\ )?manage\.py\ test | make | cmake | ninja | tsc | mvnw? | gradlew?
          | (?:npm|pnpm|yarn|bun)\ (?:i|install|ci|add|update|t|test|(?:run\ )?(?:test|build|lint|check|typecheck)\S*)
          | cargo\ (?:\+\S+\ )?(?:build|check|test|nextest|clippy|install|fetch|update|add)
          | (?:go|dotnet)\ (?:test|build|get|install|restore|mod\ download|mod\ tidy)
          | (?:uv\ )?pip3?\ install | uv\ (?:sync|add) | (?:poetry|bundle|composer)\ install
          | git\ (?:-[Cc]\ \S+\ )*(?:clone|fetch|pull|push|merge|rebase|commit|checkout|switch|cherry-pick|submodule)
       )(?:\ |$)""",
    re.VERBOSE,
)
_SAYS_LITTLE = re.compile(r"(?:cd|export|source|\.|set|echo|mkdir|rm|cp|mv|touch|true|sleep|git add)(?: |$)")


def is_report(command: str) -> bool:
    """Whether it tests, builds, installs or syncs, and does nothing else that prints."""
    programs = _programs(command) if len(command) <= LONGEST else []
    reports = [bool(_REPORTS.match(program)) for program in programs]
    return any(reports) and all(_SAYS_LITTLE.match(each) for each in programs if not _REPORTS.match(each))


def _programs(command: str) -> list[str]:
    """The first command of each pipeline, without what merely starts it."""
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    pipelines: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip("();&\n|") and word not in ("|", "|&"):
                pipelines.append([])
            else:
                pipelines[-1].append("".join(word.split()))
    except ValueError:
        return []
    return [_WRAPPER.sub("", " ".join(words), count=1) for words in pipelines if words]
