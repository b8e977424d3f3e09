"""Serves the Agent Client Protocol, by translating between an editor and the REST API."""
