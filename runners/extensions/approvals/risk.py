"""Says why a shell command deserves a person's look. It catches accidents; the sandbox is the boundary."""

import re
import shlex
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_LENGTH = 200_000
MAX_NESTING = 8

UNREADABLE = "cannot be parsed"
COMPUTED = "runs code which is known only at run time"
DELETES = "deletes or wipes files"
DISCARDS = "discards work or rewrites git history"
SENDS = "sends data out"
REMOTE = "publishes, or acts on another system"
PRIVILEGED = "asks for other privileges"

_BASH = Language(tree_sitter_bash.language())
# Stands for a word, or a part of one, that the shell works out as it runs.
_UNKNOWN = "\0"
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish"}
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
# These run a command that is among their arguments.
_WRAPPERS = {
    *("env", "xargs", "nohup", "time", "timeout", "nice", "ionice", "setsid", "stdbuf", "flock", "watch", "parallel"),
    *("exec", "command", "builtin", "busybox", "npx", "uvx"),
}
_RUNNERS = {"uv", "poetry", "pipenv", "bundle", "pdm"}
_ALWAYS = {
    **dict.fromkeys(("shred", "truncate", "dd", "mkfs", "wipefs", "rimraf", "dropdb"), DELETES),
    **dict.fromkeys(("sudo", "su", "doas"), PRIVILEGED),
    **dict.fromkeys(("ssh", "scp", "sftp", "rsync", "ftp", "nc", "ncat", "socat", "telnet"), SENDS),
    **dict.fromkeys(("kubectl", "helm", "aws", "gcloud", "az", "gh", "glab", "ansible-playbook"), REMOTE),
    "eval": COMPUTED,
}
# Each pattern is matched against every argument.
_BY_ARGUMENT = {
    "rm": (r"-[a-zA-Z]*[rRf].*|--[rf].*|.*[*?\0].*", DELETES),
    "find": (r"-delete", DELETES),
    "curl": (r"-[sSLkfivg]*([dFT].*|X(?!GET$|HEAD$).*)|--(data.*|form.*|json|upload-file|request)", SENDS),
    "wget": (r"--(post-|body-|method).*", SENDS),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "cargo", "uv", "poetry", "hatch"), (r"(un)?publish|yank", REMOTE)),
    **dict.fromkeys(("twine", "gem", "docker", "podman", "mvn"), (r"upload|push|deploy", REMOTE)),
    **dict.fromkeys(("terraform", "tofu", "pulumi"), (r"apply|destroy|up", REMOTE)),
}
_GIT = {
    **dict.fromkeys(("clean", "restore", "rebase", "filter-branch", "filter-repo", "update-ref", "prune"), ""),
    "reset": r"--(hard|merge)|.*\0.*",
    "checkout": r"--|\.|-f|--force|-B",
    "switch": r"-f|-C|--force.*|--discard-changes",
    "branch": r"-[a-z]*[DMf].*|--force",
    "stash": r"drop|clear",
    "reflog": r"expire|delete",
    "commit": r"--amend",
    "rm": r"-[a-z]*[rf].*|--force",
}
_GIT_OPTIONS_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}


def risk_of(script: str, depth: int = 0) -> str | None:
    """The end of the sentence "This command…", or None if nothing in it is known to be risky."""
    if len(script) > MAX_LENGTH or depth > MAX_NESTING:
        return UNREADABLE
    if _UNKNOWN in script:
        return COMPUTED
    root = Parser(_BASH).parse(script.encode(errors="replace")).root_node
    if root.has_error:
        return UNREADABLE
    piped: set[int] = set()
    strays: dict[int, list[Node]] = {}
    for node in _nodes(root):
        # The parser takes a line that starts with a backslash for more arguments of the line before.
        if node.type == "word" and (node.text or b"").startswith(b"\n"):
            return UNREADABLE
        if node.type == "pipeline":
            piped.update(child.id for child in node.named_children[1:])
        elif node.type == "redirected_statement":
            strays |= _after_redirects(node)
        elif node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            if risk := _risk([*map(_word, parts + strays.get(node.id, []))], node.id in piped, depth):
                return risk
    return None


def _nodes(root: Node) -> Iterator[Node]:
    """Parents first, since asking a node for its parent takes a walk from the root."""
    pending = [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.named_children)
        yield node


def _after_redirects(statement: Node) -> dict[int, list[Node]]:
    """The parser takes the arguments that follow a redirect, as in `rm 2>/dev/null -r x`, for a part of it."""
    redirects = statement.children_by_field_name("redirect")
    words = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
    last = statement.child_by_field_name("body") if words else None
    while last and last.type in ("list", "pipeline", "negated_command"):
        last = last.named_children[-1]
    return {last.id: words} if last else {}


def _word(node: Node) -> str:
    """A word as the program gets it, with its quotes removed."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    if node.type == "string" and any(child.type != "string_content" for child in node.named_children):
        parts = (child.text or b"" if child.type == "string_content" else b"\0" for child in node.named_children)
        return b"".join(parts).decode(errors="replace")
    if node.type not in ("word", "number", "string", "raw_string"):
        return _UNKNOWN
    try:
        return "".join(shlex.split(text))
    except ValueError:
        return _UNKNOWN


def _risk(words: Sequence[str], is_piped: bool, depth: int) -> str | None:
    if not words:
        return None
    program, arguments = words[0].rpartition("/")[2], words[1:]
    if re.search(r"[\0*?{]", program):
        return COMPUTED
    if program in _ALWAYS:
        return _ALWAYS[program]
    if program in _BY_ARGUMENT and _any_is(_BY_ARGUMENT[program][0], arguments):
        return _BY_ARGUMENT[program][1]
    if program == "git":
        return _git_risk(arguments)
    if program in _SHELLS or program in ("source", "."):
        return _shell_risk(arguments, depth)
    if _INTERPRETER.fullmatch(program) and is_piped and arguments[:1] in ([], ["-"]):
        return COMPUTED
    if program == "trap":
        return risk_of("".join(arguments[:1]), depth + 1)
    return _wrapped_risk(program, arguments, is_piped, depth)


def _wrapped_risk(program: str, arguments: Sequence[str], is_piped: bool, depth: int) -> str | None:
    wraps = (
        (program in _WRAPPERS and not (program == "command" and _any_is("-[vV]", arguments[:1])))
        or (program in _RUNNERS and _any_is("run|exec", arguments[:1]))
        or (program == "find" and _any_is("-(exec|ok)(dir)?", arguments))
        or (_INTERPRETER.fullmatch(program) and _any_is("-m", arguments[:1]))
    )
    if not wraps:
        return None
    if depth > MAX_NESTING:
        return UNREADABLE
    # These two supply arguments of their own.
    rest = [*arguments, _UNKNOWN] if program in ("xargs", "find") else arguments
    # Every wrapper has its own options, so the first word that names a known program is taken for the command.
    for index, word in enumerate(arguments):
        name = word.rpartition("/")[2]
        if name in _KNOWN or _INTERPRETER.fullmatch(name):
            return _risk(rest[index:], is_piped, depth + 1)
    first = next((word for word in arguments if not re.match(r"-|\d|\w+=", word)), "")
    return COMPUTED if program in _WRAPPERS and _UNKNOWN in first.rpartition("/")[2] else None


def _shell_risk(arguments: Sequence[str], depth: int) -> str | None:
    for index, word in enumerate(arguments):
        if re.fullmatch(r"-[abd-z]*c[a-z]*", word):
            script = next((each for each in arguments[index + 1 :] if not each.startswith("-")), _UNKNOWN)
            return risk_of(script, depth + 1)
    file = next((word for word in arguments if not word.startswith("-")), "/dev/stdin")
    from_input = _any_is(r"-[a-rt-z]*s[a-z]*", arguments[:1]) or file in ("/dev/stdin", _UNKNOWN)
    return COMPUTED if from_input and not _any_is("--version", arguments) else None


def _git_risk(arguments: Sequence[str]) -> str | None:
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_VALUE else 1
    action = "".join(arguments[index : index + 1])
    if _UNKNOWN in action:
        return COMPUTED
    if action == "push":
        return REMOTE
    if action in _GIT and (not _GIT[action] or _any_is(_GIT[action], arguments[index + 1 :])):
        return DISCARDS
    return None


def _any_is(pattern: str, words: Sequence[str]) -> bool:
    return any(re.fullmatch(pattern, word, re.DOTALL) for word in words)


_KNOWN = {"git", *_ALWAYS, *_BY_ARGUMENT, *_SHELLS, *_WRAPPERS, *_RUNNERS}
