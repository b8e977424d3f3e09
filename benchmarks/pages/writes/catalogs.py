"""Skills and subagents. One spare of each comes and goes, so the team keeps its size."""

from dataclasses import replace

from benchmarks.pages.growing import SPARE, SUBAGENT
from benchmarks.pages.visiting import Request
from benchmarks.pages.writes.making import sending, unique
from skills.background import scan_get, scan_start
from skills.catalog import skill_list, skills_import, skills_remove
from subagents.catalog import built_in_update, subagent_create, subagent_delete, subagent_list
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import skill_md, stored_skill

SOURCE = {"repository": "acme/spare", "ref": "main"}


def with_key(write):
    """The API takes these writes only from a team key."""
    return lambda visitor: replace(write(visitor), token=visitor.key)


def create_subagent(visitor):
    for spare in subagent_list(actor=visitor.owner).filter(name=SPARE):
        subagent_delete(actor=visitor.owner, subagent_id=spare.pk)
    return Request({"name": SPARE, **SUBAGENT})


def delete_subagent(visitor):
    return Request(at={"subagent_id": subagent_create(actor=visitor.owner, **create_subagent(visitor).fields).pk})


def edit_subagent(visitor):
    return replace(delete_subagent(visitor), fields={"name": SPARE, **SUBAGENT, "instructions": unique("Do")})


def sync_subagents(visitor):
    """A file for every subagent, of which one has changed."""
    subagents = list(subagent_list(actor=visitor.owner))
    subagents[0].instructions = unique("Do")
    texts = {each.name: skill_md(each.name, each.description, each.instructions) for each in subagents}
    return Request({"files": [{"path": f"{name}.md", "text": text} for name, text in texts.items()]})


def reset_built_in(visitor):
    built_in_update(actor=visitor.owner, key="explore", fields={"instructions": "Look."})
    return Request()


def remove_skill(visitor):
    return Request(at={"skill_id": stored_skill(visitor.owner.team, unique(SPARE)).pk})


def remove_source(visitor):
    spare = stored_skill(visitor.owner.team, unique(SPARE))
    skill_list(actor=visitor.owner).filter(pk=spare.pk).update(**SOURCE)
    return Request(SOURCE)


def scan(visitor):
    _commit(visitor)
    return Request(SOURCE, stores=False)


def import_skill(visitor):
    if spares := [each.pk for each in skill_list(actor=visitor.owner).filter(**SOURCE)]:
        skills_remove(actor=visitor.owner, skill_ids=spares)
    return Request({**SOURCE, "commit": _commit(visitor), "paths": ["SKILL.md"]})


def import_scanned(visitor):
    import_skill(visitor)
    scan_id = scan_start(actor=visitor.owner, **SOURCE).pk
    eventually(lambda: scan_get(actor=visitor.owner, scan_id=scan_id).result)
    return Request({"chosen": "0"}, at={"scan_id": scan_id})


def refresh_skill(visitor):
    [skill] = skills_import(actor=visitor.owner, **import_skill(visitor).fields)
    return Request({"commit": _commit(visitor)}, at={"skill_id": skill.pk})


def check_for_updates(visitor):
    refresh_skill(visitor)
    return Request(SOURCE, stores=False)


def _commit(visitor):
    return visitor.outside.github.commit(SOURCE["repository"], {"SKILL.md": skill_md(SPARE, body=unique("Do"))})


WRITES = {
    "POST subagent-create": create_subagent,
    "POST subagent": edit_subagent,
    "POST subagent-delete": delete_subagent,
    "POST subagent-built-in": sending(name="explore", description="Looks.", instructions=lambda: unique("Look")),
    "POST subagent-reset": reset_built_in,
    "POST api-subagents": with_key(create_subagent),
    **dict.fromkeys(("PUT api-subagent", "PATCH api-subagent"), with_key(edit_subagent)),
    "DELETE api-subagent": with_key(delete_subagent),
    "POST api-subagent-sync": with_key(sync_subagents),
    "POST skill-remove": remove_skill,
    "POST skill-source-remove": remove_source,
    "DELETE api-skill": with_key(remove_skill),
}
OUTSIDE = {
    "POST api-skill-scan": with_key(scan),
    "POST api-skills": with_key(import_skill),
    "POST api-skill-refresh": with_key(refresh_skill),
    "POST skills": scan,
    "POST skill-scan": import_scanned,
    "POST skill-refresh": refresh_skill,
    "POST skill-updates-check": check_for_updates,
}
