"""Runs hame as a Harbor agent, for Terminal-Bench and Harbor's other data sets.

PYTHONPATH=evals/harbor harbor run -d DATASET -a hame_harbor:Hame -m PROVIDER/MODEL
"""

import json
import shlex
from pathlib import Path
from typing import Any

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

# Only the chosen provider's variables enter the container.
VARIABLES = {
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"],
    "openai": ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
    "openai-chat": ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
    "deepseek": ["DEEPSEEK_API_KEY"],
    "openrouter": ["OPENROUTER_API_KEY"],
}
SESSION = "harbor"


class Hame(BaseInstalledAgent):
    """Options, given with --ak: binary (a Linux build of hame), flags, install_path."""

    capabilities = AgentCapabilities(atif=True)

    def __init__(
        self,
        *args: Any,
        binary: str = "bin/hame",
        flags: str = "",
        install_path: str = "/usr/local/bin/hame",
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._binary = Path(binary)
        self._hame_flags = shlex.split(flags)
        self._path = install_path

    @staticmethod
    def name() -> str:
        return "hame"

    def get_version_command(self) -> str:
        return shlex.join([self._path, "--version"])

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        if not self._binary.is_file():
            raise RuntimeError(f"no hame at {self._binary}: run `make build`, or give --ak binary=PATH")
        await environment.upload_file(self._binary, self._path)
        await self.exec_as_root(environment, command=shlex.join(["chmod", "755", self._path]))

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        if not self.model_name:
            raise ValueError("name a model with -m PROVIDER/MODEL")
        logs = self.environment_logs_dir
        names = VARIABLES.get(self.model_name.split("/")[0], [])
        env = {name: value for name in names if (value := self._get_env(name))}
        env["HAME_HOME"] = str(logs / "hame")
        # The container is the sandbox, and its tasks change the whole system.
        run = [self._path, "run", "--session", SESSION, "--model", self.model_name, "--mode", "full"]
        run += ["--on-ask", "deny", "--output", "json", *self._hame_flags, "--", instruction]
        export = [self._path, "sessions", "export", SESSION, "--format", "atif"]
        result, trajectory = (shlex.quote(str(logs / name)) for name in ("result.json", "trajectory.json"))
        # A run that used up its budget (exit 3) is still there to be graded.
        command = (
            f"{shlex.join(run)} </dev/null >{result}; status=$?; "
            f"{shlex.join(export)} >{trajectory}; [ $status = 3 ] || exit $status"
        )
        await self.exec_as_agent(environment, command=command, env=env)

    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            result = json.loads((self.logs_dir / "result.json").read_text())
        except (OSError, ValueError):
            return  # The run was ended from outside before it had a result.
        usage = result["usage"]
        context.n_input_tokens = usage["input"] + usage["cache_read"] + usage["cache_write"]
        context.n_cache_tokens = usage["cache_read"]
        context.n_output_tokens = usage["output"]
        context.cost_usd = result["cost_usd"]
