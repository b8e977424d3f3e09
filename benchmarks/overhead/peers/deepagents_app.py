import os

from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend
from langchain_openai import ChatOpenAI

coder = create_deep_agent(
    backend=LocalShellBackend(root_dir="."),
    model=ChatOpenAI(
        model="scripted",
        base_url=os.environ["MODEL_URL"],
        api_key="unused",
        profile={"max_input_tokens": int(os.environ["MODEL_CONTEXT"])},
        use_responses_api=False,
    ),
)
