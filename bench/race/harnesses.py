"""How to run each harness headless against a scripted model. To add one, add to `_ALL`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from race.projects import write
from testkit.script import Call

DUMMY_KEY = "dummy-key"


@dataclass(frozen=True)
class Harness:
    """How to run one harness headless."""

    # The name is also that of its binary on PATH.
    name: str
    # These come before the prompt.
    arguments: tuple[str, ...]
    # Given a home folder and the model's base URL, this returns the variables to set.
    configure: Callable[[Path, str], dict[str, str]]
    # This makes the tool call that runs a shell command.
    shell: Callable[[str], Call]
    # This makes the tool call that reads a file, if the harness has such a tool.
    read: Callable[[Path], Call] | None = None


def configure_opencode(home: Path, base_url: str) -> dict[str, str]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": base_url, "apiKey": DUMMY_KEY},
        "models": {"mock": {"limit": {"context": 200_000, "output": 8_000}}},
    }
    config = {
        "model": "mock/mock",
        "provider": {"mock": provider},
        "enabled_providers": ["mock"],
        "autoupdate": False,
        "share": "disabled",
    }
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    }


def opencode_packages(opencode: Path) -> Path:
    """The folder that npm installed OpenCode's binary in, with its plugin package."""
    for folder in opencode.parents:
        if (folder / "node_modules/@opencode-ai/plugin").is_dir():
            return folder
    raise SystemExit("@opencode-ai/plugin is not installed beside OpenCode; see --help")


def install_plugin(packages: Path, folder: Path) -> None:
    """Give a settings folder the packages that OpenCode would download into it."""
    write(folder / ".gitignore", "node_modules\n")
    (folder / "node_modules").symlink_to(packages / "node_modules")
    for file in ("package.json", "package-lock.json"):
        shutil.copy(packages / file, folder)


def configure_codex(home: Path, base_url: str) -> dict[str, str]:
    config = f"""\
model = "mock"
model_provider = "mock"
model_context_window = 200000
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false  # would sync a marketplace at start-up

[model_providers.mock]
name = "mock"
base_url = "{base_url}"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
    write(home / ".codex" / "config.toml", config)
    return {"MOCK_API_KEY": DUMMY_KEY}


def configure_pi(home: Path, base_url: str) -> dict[str, str]:
    provider = {
        "baseUrl": base_url,
        "api": "openai-completions",
        "apiKey": DUMMY_KEY,
        "models": [{"id": "mock", "contextWindow": 200_000}],
    }
    write(home / ".pi" / "agent" / "models.json", json.dumps({"providers": {"mock": provider}}))
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


_ALL = (
    Harness(
        name="gremio",
        arguments=("run", "--yes"),
        configure=lambda _home, base_url: {
            "GREMIO_MODEL": "openai-compatible/mock",
            "GREMIO_BASE_URL": base_url,
            "GREMIO_CONTEXT_WINDOW": "200000",
        },
        shell=lambda command: Call("bash", {"command": command}),
        read=lambda path: Call("read", {"path": str(path)}),
    ),
    Harness(
        name="codex",
        arguments=("exec", "--sandbox", "workspace-write"),
        configure=configure_codex,
        shell=lambda command: Call("exec_command", {"cmd": command}),
    ),
    Harness(
        name="pi",
        arguments=("--provider", "mock", "--model", "mock", "--print"),
        configure=configure_pi,
        shell=lambda command: Call("bash", {"command": command}),
        read=lambda path: Call("read", {"path": str(path)}),
    ),
    Harness(
        name="opencode",
        arguments=("run",),
        configure=configure_opencode,
        shell=lambda command: Call("bash", {"command": command}),
        read=lambda path: Call("read", {"filePath": str(path)}),
    ),
)
HARNESSES = {harness.name: harness for harness in _ALL}
