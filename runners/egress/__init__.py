"""The only way out of a session. See docs/network.md.

A set-up script reaches any public host with `sandbox.run(..., open_network=True)`.
A tool that runs on the server awaits `runners.egress.gate.admit(session, url)` before each request.
"""
