from functools import cached_property

from django.conf import settings
from django.db import models

from retinue.core.ids import ID_LENGTH, new_id
from runners.checkpoints.listing import Listing
from runners.sessions.models import Session
from teams.models import StoredFile
from teams.scoping import TeamOwned


class Origin(TeamOwned):
    """What a root session's workspace starts from: its repository, or an upload. An empty workspace has none."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    link = models.JSONField(default=list)  # see Address.ref_and_path
    upload = models.ForeignKey(StoredFile, models.RESTRICT, null=True, related_name="+")
    commit = models.CharField(max_length=40, blank=True)  # the base, once it is known

    # The repository's settings, as they stood when the session was made.
    setup_script = models.TextField(blank=True)
    variables = models.JSONField(default=dict)
    checks = models.JSONField(default=list)

    pull_request_url = models.TextField(blank=True)
    published_tree = models.CharField(max_length=40, blank=True)
    description = models.TextField(blank=True)  # of the pull request, without its receipt


class Checkpoint(TeamOwned):
    """The latest saved state of a root session's workspace. Each one replaces the last."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    # The root's last event, and the time, when the files were read.
    seq = models.IntegerField(default=0)
    taken_at = models.DateTimeField(null=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    tree = models.CharField(max_length=40, blank=True)
    archive = models.ForeignKey(StoredFile, models.RESTRICT, null=True, related_name="+")
    # Why the latest attempt failed. The other columns then describe the last that did not.
    problem = models.TextField(blank=True)
    file_count = models.IntegerField(default=0)
    additions = models.IntegerField(default=0)
    deletions = models.IntegerField(default=0)
    # Last, so that SQLite reads the other columns without walking past it.
    content = models.TextField(default="{}")

    @cached_property
    def listing(self) -> Listing:
        return Listing.model_validate_json(self.content)


class ReviewComment(TeamOwned):
    """A remark on a line of the diff, until its author's next message takes it along."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    path = models.TextField()
    line = models.PositiveIntegerField()
    removed = models.BooleanField()  # the line is in the base, and numbered as it is there
    quote = models.TextField(blank=True)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
