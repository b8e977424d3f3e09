"""Runs commands under bubblewrap. See docs/sandbox.md."""

from runners.sandbox.diagnosis import find_problem
from runners.sandbox.sandbox import Sandbox
from runners.sandbox.values import Ending, Limits, Mount, Outcome, SandboxError

__all__ = ["Ending", "Limits", "Mount", "Outcome", "Sandbox", "SandboxError", "find_problem"]
