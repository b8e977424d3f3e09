from pydantic import BaseModel, Field

from agents.extensions.manifest import Manifest


class Settings(BaseModel):
    max_file_mb: int = Field(200, ge=1, le=1000, title="Largest file, in MB")
    images: bool = Field(True, title="Show the model the images that it reads")


manifest = Manifest(
    name="documents",
    description="Lets the agent read PDF, Word, Excel, PowerPoint and EPUB files, notebooks and images.",
    version="1.0",
    runtime="runners.extensions.documents.runtime.Documents",
    requires=("workspace",),
    settings=Settings,
)
