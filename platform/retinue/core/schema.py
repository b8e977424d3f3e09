from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """The base of values that are stored as JSON or shared between threads."""

    model_config = ConfigDict(frozen=True)
