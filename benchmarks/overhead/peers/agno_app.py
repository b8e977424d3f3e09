import os

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai.like import OpenAILike
from agno.os import AgentOS
from agno.tools.shell import ShellTools

database = SqliteDb(db_file="sessions.sqlite3")
coder = Agent(
    id="coder",
    model=OpenAILike(id="scripted", base_url=os.environ["MODEL_URL"]),
    tools=[ShellTools()],
    db=database,
    add_history_to_context=True,
    # By default nothing is saved until a run ends, and a crash loses all of it.
    checkpoint="tool-batch",
    telemetry=False,
)
server = AgentOS(agents=[coder], db=database, telemetry=False)
server.serve(server.get_app(), host="127.0.0.1", port=int(os.environ["PORT"]))
