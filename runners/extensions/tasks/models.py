from django.db import models

from teams.scoping import TeamOwned


class TaskGraph(TeamOwned):
    """The tasks of a root and its children. Every rule spans the graph, so it is read and written whole."""

    root = models.OneToOneField("runners.Session", models.CASCADE, primary_key=True, related_name="+")
    tasks = models.JSONField(default=list)
