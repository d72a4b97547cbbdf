"""Every `sh` block that starts gremio is run line by line, in a world of its own.

A line must exit with 0. `EXPECTED` asks more of it, or gives it what it needs. A line that cannot
run here goes in `ONLY_PARSED`.
"""

import contextlib
import json
import os
import re
import signal
import time
from dataclasses import dataclass, field

import pytest

from pages import PAGES, blocks, prose, starts_gremio
from reader import add_remotes
from shopkeeper import DONE
from testkit.screen import Program
from testkit.world import REPOSITORY, TIMEOUT, Run

ONLY_PARSED = {
    "gremio run [OPTIONS] PROMPT": "a synopsis",
    "gremio [--continue | --thread ID] [--agent NAME] [--model PROVIDER/MODEL] [--trust]": (
        "a synopsis"
    ),
    "gremio thread undo [ID] [--force]": "a synopsis",
    "gremio thread redo [ID] [--force]": "a synopsis",
    "gremio thread rewind [ID] [--turns 2] [--talk-only | --files-only] [--force]": "a synopsis",
    "gremio thread diff [ID] [--turn 1]": "a synopsis",
    'ANTHROPIC_API_KEY=… gremio run "…"': "needs a hosted service's key",
    'GREMIO_MODEL=local/default gremio run "What is a mutex?"': "downloads a model",
    "gremio models download": "downloads a model",
    "gremio models download Qwen3-1.7B": "downloads a model",
    "gremio index": "downloads a model",
    (
        "GREMIO_OIDC_CLIENT_SECRET=… gremio serve --url https://rooms.example.com "
        "--oidc-issuer https://id.example.com --oidc-client-id gremio --oidc-domain example.com"
    ): "needs an OpenID Connect issuer",
}


@dataclass(frozen=True)
class Expect:
    says: str = ""
    status: int = 0
    # Shell lines that run before the command and after it. Both must succeed.
    before: str = ""
    after: str = ""
    stdin: str = ""
    # What is typed at each prompt. With any of these, the command runs in a terminal.
    replies: dict[str, str] = field(default_factory=dict)


# In a picker, `k` goes up from the first row, and so to the last.
PICK = {"Space marks": "k \r", "[y/N]": "y\r"}
HOUSE = "gremio market add house git@git.acme.example:tools/market.git --user"
CONTROLLER = "test -f src/main/java/com/example/tienda/cliente/ClienteController.java"
TESTS = "src/test/java/com/example/tienda/cliente/ClienteServiceTest.java"
BOARD = "printf '[devices.board]\\ncommand = \"echo READY; cat\"\\n' >gremio.toml && gremio trust"
SILENCE = "import wave; w = wave.open('note.wav', 'w'); w.setparams((1, 2, 16000, 0, 'NONE', ''))"
CLIENT = {"name": "manual", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
# `--max-cost` needs a model whose price is known. It is still the scripted one that answers.
PRICED = {"GREMIO_MODEL": "openrouter/openai/gpt-4o", "GREMIO_API_KEY": "not-a-real-key"}

EXPECTED = {
    # Running
    "gremio": Expect(DONE, replies={"Ask anything": "hola\r", DONE: "/quit\r"}),
    "gremio list": Expect("0 problems"),
    "gremio doctor": Expect("shopkeeper"),
    "gremio models": Expect("Qwen3-1.7B"),
    'gremio run "arregla el test que falla"': Expect(DONE, after="! git diff --quiet"),
    'gremio run "crea el controlador de Cliente"': Expect(DONE, after=CONTROLLER),
    'gremio run --continue "@servicios ahora el servicio"': Expect(
        after="gremio thread export --json | grep skill_loaded"
    ),
    "git diff | gremio run --agent revisor-dtos": Expect("PASS"),
    (
        "gremio run --agent revisor-dtos "
        '"archivo: src/main/java/com/example/tienda/pedido/PedidoDto.java"'
    ): Expect("PedidoDto.java:10", status=1),
    'gremio run "añade los tests" --until "mvn -q test"': Expect(after=f"test -f {TESTS}"),
    'gremio run "@generar-tests clase: ClienteService" --until revisor-tests': Expect(
        after=f"test -f {TESTS}"
    ),
    "gremio thread undo": Expect(after=f"test ! -e {TESTS}"),
    'gremio run "flash @board and tell me when it prints READY"': Expect(
        before=BOARD, after="gremio thread export --json | grep device_write"
    ),
    "gremio transcribe --language es note.wav": Expect(
        before=f'python3 -c "{SILENCE}; w.writeframes(bytes(32000)); w.close()"'
    ),
    "gremio mcp": Expect("serverInfo", stdin=INITIALIZE + "\n"),
    # Context
    "gremio context": Expect("controladores-rest"),
    'gremio context "actualiza @pom.xml"': Expect("pom.xml"),
    "gremio context --continue": Expect("SPENT", before="gremio thread show || gremio run hola"),
    "gremio context --request": Expect('"messages"'),
    'gremio run --continue "/detach repositorios-jpa"': Expect(
        before='gremio run "@repositorios-jpa hola"',
        after="gremio thread export --json | grep detached",
    ),
    "gremio find crea el controlador de Cliente": Expect("controladores-rest"),
    # Definitions
    "gremio why repositorios-jpa": Expect("Codex"),
    "gremio equip servicios --agent generar-tests": Expect(
        after="grep servicios ~/.config/gremio/equipped.json"
    ),
    "gremio unequip servicios --agent generar-tests": Expect(
        after="! grep servicios ~/.config/gremio/equipped.json"
    ),
    "gremio export --to codex": Expect(after="test -f .codex/skills/servicios/SKILL.md"),
    "gremio export --to claude,codex": Expect(after="test -f .claude/skills/servicios/SKILL.md"),
    """gremio tool call greet --args '{"name": "Ada"}'""": Expect("Ada"),
    """gremio tool call count --args '{"a": 1}'""": Expect("8"),
    "cc count.c -o .agents/tools/count": Expect(
        before="mkdir -p .agents/tools && printf '%s\\n' '#include <stdio.h>' "
        """'int main() { int n = 0; while (getchar() != EOF) n++; printf("%d", n); }' >count.c"""
    ),
    # Evals
    "gremio eval init repositorios-jpa": Expect("evals.json"),
    "gremio eval --offline": Expect("servicios"),
    "gremio eval --save-baseline": Expect(after="test -f evals/revisor-dtos/baseline.json"),
    "gremio eval merge shard-* --junit evals.xml": Expect(
        before="for n in 1 3 4; do gremio eval --shard $n/4 --out shard-$n || exit; done",
        after="grep testcase evals.xml",
    ),
    # Marketplaces
    "gremio add anthropics/skills": Expect("Added", replies=PICK),
    "gremio add acme/skills": Expect("Added", replies=PICK),
    "gremio add acme/skills --agent revisor": Expect(
        replies=PICK, after="test -f .agents/agents/revisor/AGENT.md"
    ),
    "gremio add acme/skills --skill jpa --equip build": Expect(
        replies=PICK, after="grep jpa ~/.config/gremio/equipped.json"
    ),
    "gremio fork estilo": Expect(replies=PICK, after="test -f .agents/skills/estilo/SKILL.md"),
    "gremio update": Expect("up to date"),
    "gremio remove jpa": Expect("Removed", after="test ! -e .agents/skills/jpa"),
    "gremio search migrar la base de datos": Expect("migraciones"),
    "gremio publish revisor-dtos --to git@git.acme.example:tools/market.git": Expect("Published"),
    "gremio publish repositorios-jpa --to house --version minor --branch": Expect(
        "for review", before=HOUSE
    ),
    "gremio market site house --out public": Expect(
        before=HOUSE, after="grep jpa public/.well-known/agent-skills/index.json"
    ),
}

SHELL = blocks("sh", "bash", "shell", "console")
EXAMPLES = [block for block in SHELL if any(map(starts_gremio, block.commands))]
COMMANDS = [command for block in EXAMPLES for command in block.commands]


def serve(world, command):
    """Runs a server until it has printed its link, on any free port."""
    with world.start_shell(f"exec {command} --listen 127.0.0.1:0") as server:
        output = ""
        for line in server.stdout:
            output += line
            if line.strip().startswith("http"):
                server.send_signal(signal.SIGTERM)
        assert "link" in output, output
        return Run(server.wait(), output, "")


def converse(world, command, replies):
    """Runs a command in a terminal. Each reply is typed once, if its prompt shows."""
    unused = dict(replies)
    deadline = time.monotonic() + TIMEOUT
    with Program(["bash", "--norc", "-c", command], world.project, world.variables) as program:
        # Reading fails once the program has closed its terminal.
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline:
                program.read(0.05)
                for prompt in list(unused):
                    if prompt.encode() in program.output and program.is_raw():
                        program.press(unused.pop(prompt))
        output = program.output.decode(errors="replace")
        assert time.monotonic() < deadline, f"{command} still waits:\n{output}"
        # The process is left unreaped, since `Program` signals it once more.
        ended = os.waitid(os.P_PID, program.process.pid, os.WEXITED | os.WNOWAIT)
        return Run(ended.si_status, output, "")


def perform(world, command):
    expect = EXPECTED.get(command, Expect())
    if re.match(r"gremio (add|fork|update|remove|search|publish|market)\b", command):
        add_remotes(world)
    if "--max-cost" in command:
        world.variables |= PRICED
    if expect.before:
        world.shell(expect.before).ok()
    # The scripted model stands in for a reader's local model server.
    base_url = world.variables["GREMIO_BASE_URL"]
    typed = re.sub(r"http://(127\.0\.0\.1|localhost):\d+/v1", base_url, command)
    if re.match(r"gremio serve($| -)", command):
        run = serve(world, typed)
    elif expect.replies:
        run = converse(world, typed, expect.replies)
    else:
        run = world.shell(typed, expect.stdin)
    print(f"$ {command}\n{run.out}")
    assert run.status == expect.status, command
    assert expect.says in run.out, command
    if expect.after:
        world.shell(expect.after).ok()


def parses(world, command):
    """Flags are read in order, so a `--help` at the end is reached only if they all exist."""
    words = re.sub(r"\[OPTIONS\]|[\[\]]| \|(?= -)", "", command)
    run = world.shell(f"{words} --help")
    print(f"$ {words} --help\n{run.out}")
    return run.status == 0 and "Usage:" in run.out


@pytest.mark.parametrize("block", EXAMPLES, ids=str)
def test_an_example_does_what_the_manual_says(world, block):
    for command in block.commands:
        if command not in ONLY_PARSED:
            perform(world, command)
        elif starts_gremio(command):
            assert parses(world, command), command


@pytest.mark.parametrize(
    "command", ["gremio index --dorp", "gremio models dowload x", "gremio [--a | --thread ID]"]
)
def test_a_line_with_a_wrong_word_does_not_parse(world, command):
    assert not parses(world, command)


def test_the_lists_name_only_lines_of_the_manual():
    assert [command for command in [*ONLY_PARSED, *EXPECTED] if command not in COMMANDS] == []
    assert ONLY_PARSED.keys() & EXPECTED.keys() == set()


def test_no_example_stands_where_it_would_not_be_run():
    indented = [
        line for page in PAGES for line in prose(page).splitlines() if line.startswith("    ")
    ]
    unmarked = [command for block in blocks("") for command in block.commands]
    assert [line for line in indented + unmarked if starts_gremio(line)] == [], "use a ```sh block"


def test_the_scripts_that_other_blocks_run_exist():
    """The other blocks build, test and measure gremio itself, which takes too long for here."""
    text = "\n".join(block.text for block in SHELL)
    paths = set(re.findall(r"(?<![\w/.])(?:bench|scripts|tests|crates|examples)/[\w/.-]+", text))
    assert "scripts/test" in paths
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []


def test_the_first_example_of_the_readme(world):
    line = next(command for block in SHELL for command in block.commands if "cargo run" in command)
    task = re.fullmatch(r"\(cd examples/tienda && cargo run --release -- (.*)\)", line)
    assert task, line
    assert DONE in world.shell(f"gremio {task[1]}").ok().out


def test_the_rooms_api(world):
    [block] = [block for block in SHELL if "$URL/api/" in block.text]
    post, follow = block.commands
    with world.start_shell("exec gremio serve --listen 127.0.0.1:0 --json 2>../errors") as server:
        started = json.loads(server.stdout.readline())
        world.variables |= {"URL": started["url"].rstrip("/"), "TOKEN": ""}

        def send(path, body, flags=""):
            curl = f"curl -fsS {flags} -H 'Content-Type: application/json' -d '{json.dumps(body)}'"
            return world.shell(f"{curl} $URL/api/{path}").ok().json()

        invitation = re.split(r"[#=/]", started["link"])[-1]
        world.variables["TOKEN"] = send("join", {"token": invitation, "name": "ada"})["token"]
        room = send("rooms", {"title": "Deploys"}, '-H "Authorization: Bearer $TOKEN"')
        world.variables["ROOM"] = room["id"]
        assert '"woke":["build"]' in world.shell(post).ok().out
        with world.start_shell(follow) as stream:
            assert any(DONE in line for line in stream.stdout)
