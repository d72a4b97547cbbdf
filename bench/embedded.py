#!/usr/bin/env python3
"""Measures the embedded model beside llama-server, on the same GGUF files.

    bench/embedded.py speed --gremio PATH --llama-server PATH MODEL.gguf...
    bench/embedded.py task --gremio PATH --llama-server PATH MODEL.gguf...

`speed` gives tokens a second: for gremio from its progress events, and for llama-server as it
reports them itself. Both write with a temperature, so gremio's guesses of the next tokens gain
little. `task` runs the README's first command from start to exit, loading included. There, the
embedded engine may also be given the name of a listed model.
"""

import argparse
import contextlib
import json
import os
import random
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from race.projects import STACKS, TOPICS
from race.report import table
from testkit.world import World

AGENT = "---\ndescription: d\nmode: primary\npermission: deny\ntemperature: 1\n---\nTell stories.\n"
REQUEST = "Ignore those words. Write a long story about a lighthouse keeper and her dog."
WRITTEN_TOKENS = 32
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(world: World, model: dict[str, str]) -> dict[str, str]:
    world.use_model_cache()
    return world.variables | {"PATH": os.defpath} | model


def embedded(weights: str) -> dict[str, str]:
    """The variables that choose the embedded engine, for a file or a listed model's name."""
    path = Path(weights)
    return {"GREMIO_MODEL": f"local/{path.resolve() if path.exists() else weights}"}


def embedded_speed(gremio: str, weights: str, prompt: str) -> tuple[int, float, float]:
    """The prompt's tokens, the tokens read in a second, and those written in a second."""
    began: dict[str, float] = {}
    with World.temporary() as world:
        world.write({"~/.agents/agents/teller/AGENT.md": AGENT})
        with subprocess.Popen(
            [gremio, "run", "--json", "--agent", "teller", prompt],
            cwd=world.project,
            env=environment(world, embedded(weights)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            for event in map(json.loads, process.stdout or ()):
                if event["type"] != "progress":
                    continue
                now = time.monotonic()
                began.setdefault(event["stage"], now)
                if event["stage"] == "reading":
                    tokens = event["total"]
                elif event["stage"] == "writing" and event["done"] == WRITTEN_TOKENS:
                    process.kill()
                    reading = tokens / (began["writing"] - began["reading"])
                    return tokens, reading, WRITTEN_TOKENS / (now - began["writing"])
    raise SystemExit(f"{weights} gave no story")


def served_speed(url: str, prompt: str) -> tuple[int, float, float]:
    messages = [{"role": "user", "content": prompt}]
    body = json.dumps({"messages": messages, "max_tokens": WRITTEN_TOKENS, "temperature": 1})
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", body.encode(), headers)
    timings = json.load(OPENER.open(request))["timings"]
    return timings["prompt_n"], timings["prompt_per_second"], timings["predicted_per_second"]


@contextlib.contextmanager
def served(server: str, weights: str) -> Iterator[tuple[str, int]]:
    """Run llama-server, and give its address and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [server, "-m", weights, "--port", str(port), "-c", "8192", "--temp", "0"]
    with subprocess.Popen(command, env={}, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError):
                    OPENER.open(f"{url}/health")
                    break
                time.sleep(0.1)
            yield url, process.pid
        finally:
            process.terminate()


def first_task(gremio: str, model: dict[str, str]) -> tuple[int, str]:
    """Run the README's task. Return gremio's peak memory in kB, and whether it wrote the file."""
    with World.temporary(project="home/tienda") as world:
        world.copy_shop()
        command = [gremio, "run", "--quiet", "crea el controlador de Cliente"]
        process = subprocess.Popen(
            command,
            cwd=world.project,
            env=environment(world, model),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        is_written = status == 0 and any(world.project.rglob("ClienteController.java"))
        return usage.ru_maxrss, "yes" if is_written else "no"


def peak_kb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def task_rows(gremio: str, server: str | None, weights: str) -> Iterator[list[str]]:
    def row(engine: str, started: float, memory_kb: int, written: str) -> list[str]:
        seconds = time.monotonic() - started
        return [engine, f"{seconds:.0f}", f"{memory_kb * 1024 / 1e9:.1f}", written]

    started = time.monotonic()
    yield row("embedded", started, *first_task(gremio, embedded(weights)))
    if server and Path(weights).is_file():
        started = time.monotonic()
        with served(server, weights) as (url, pid):
            model = {"GREMIO_MODEL": "openai-compatible/llama", "GREMIO_BASE_URL": f"{url}/v1"}
            memory_kb, written = first_task(gremio, model)
            yield row("llama-server", started, memory_kb + peak_kb(pid), written)


def speed_rows(gremio: str, server: str | None, weights: str, words: int) -> Iterator[list[str]]:
    def row(engine: str, figures: tuple[int, float, float]) -> list[str]:
        tokens, read, written = figures
        return [engine, f"{tokens:,}", f"{read:.0f}", f"{written:.1f}"]

    prompt = " ".join(random.Random(1).choices(STACKS + TOPICS, k=words)) + "\n\n" + REQUEST
    yield row("embedded", embedded_speed(gremio, weights, prompt))
    if server:
        with served(server, weights) as (url, _):
            yield row("llama-server", served_speed(url, prompt))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "task"])
    parser.add_argument("weights", nargs="+")
    parser.add_argument("--gremio", required=True, type=os.path.abspath)
    parser.add_argument("--llama-server", type=os.path.abspath)
    parser.add_argument("--words", type=int, default=300)
    given = parser.parse_args()
    lines = []
    for weights in given.weights:
        if given.measure == "speed":
            columns = ["Prompt tokens", "Read a second", "Written a second"]
            rows = speed_rows(given.gremio, given.llama_server, weights, given.words)
        else:
            columns = ["Seconds", "Peak GB", "File written"]
            rows = task_rows(given.gremio, given.llama_server, weights)
        lines += [[Path(weights).name, *row] for row in rows]
    print(table(["Weights", "Engine", *columns], lines))


if __name__ == "__main__":
    main()
