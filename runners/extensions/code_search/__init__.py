from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="code-search",
    description="Outlines files, and finds a symbol's definitions and references by parsing the code.",
    version="1.0",
    runtime="runners.extensions.code_search.runtime.CodeSearch",
    tools=("symbols",),
    requires=("workspace",),
)
