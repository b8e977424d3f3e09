from agents.extensions.manifest import Manifest

manifest = Manifest(
    name="output-trimming",
    description="Shrinks the output of tests, builds, installs and git. Failures stay, and the full text is in a file.",
    version="1.0",
    runtime="runners.extensions.output_trimming.runtime.OutputTrimming",
    requires=("workspace",),
)
