"""One module for each wire API, named after it. Each imports only its own SDK."""
