"""Reads skills from a commit on GitHub. Nothing here touches the database."""
