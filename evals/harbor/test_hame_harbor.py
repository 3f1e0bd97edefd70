"""Drives the adapter with Harbor's own classes, and a folder in place of a container."""

import asyncio
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path, PurePosixPath

import pytest
from harbor.agents.factory import AgentFactory
from harbor.agents.installed.base import NonZeroAgentExitCodeError
from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory

HAME = Path(__file__).parents[2] / "bin" / "hame"
INSTRUCTION = "--it's `a` $(task)"


class Folder:
    """The part of a Harbor environment that an installed agent uses."""

    def __init__(self, path):
        self.path = path

    async def upload_file(self, source, target):
        shutil.copy(source, target)

    async def exec(self, command, env=None, **_):
        if "/installed-agent" in command:  # Harbor's own folder, which hame does not use.
            return ExecResult(return_code=0)
        env = {"PATH": os.environ["PATH"], "HOME": str(self.path), **(env or {})}
        done = await asyncio.to_thread(
            subprocess.run, ["bash", "-c", command], cwd=self.path, env=env, capture_output=True, text=True
        )
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)


class Model(BaseHTTPRequestHandler):
    """Saves the prompt to a file, and then answers."""

    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        if self.headers["Authorization"] != "Bearer dummy":
            return self.send_error(401)
        arguments = json.dumps({"path": "prompt.txt", "content": last["content"]})
        call = {"index": 0, "id": "call_1", "function": {"name": "write", "arguments": arguments}}
        delta = {"tool_calls": [call]} if last["role"] == "user" else {"content": "Done."}
        usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 40}}
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


@pytest.fixture
def trial(tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    logs, work = tmp_path / "logs", tmp_path / "work"
    logs.mkdir()
    work.mkdir()

    def run(key="dummy", flags=""):
        agent = AgentFactory.create_agent_from_import_path(
            "hame_harbor:Hame",
            logs_dir=logs,
            environment_logs_dir=PurePosixPath(logs),
            model_name="openai-chat/test",
            extra_env={"OPENAI_API_KEY": key, "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"},
            binary=str(HAME),
            install_path=str(tmp_path / "hame"),
            flags=flags,
        )
        context = AgentContext()
        asyncio.run(agent.setup(Folder(work)))
        asyncio.run(agent.run(INSTRUCTION, Folder(work), context))
        agent.populate_context_post_run(context)
        return context, Trajectory.model_validate_json((logs / "trajectory.json").read_text()), work

    yield run
    server.shutdown()


def test_task_is_done_counted_and_valid_atif(trial):
    context, trajectory, work = trial()
    assert (work / "prompt.txt").read_text() == INSTRUCTION
    assert (context.n_input_tokens, context.n_cache_tokens, context.n_output_tokens) == (200, 80, 14)
    assert [step.source for step in trajectory.steps] == ["system", "user", "agent", "agent"]
    assert trajectory.steps[2].observation.results[0].source_call_id == "call_1"


def test_spent_budget_is_graded(trial):
    assert trial(flags="--max-steps 1")[0].n_output_tokens == 7


def test_failed_run_is_an_error(trial):
    with pytest.raises(NonZeroAgentExitCodeError):
        trial(key="wrong")
