"""The REST API's client, and what is built on it. Nothing here imports Django."""
