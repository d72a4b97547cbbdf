#!/usr/bin/env python3
"""Count the tokens of two jobs in examples/tienda, each as a skill and as an agent.

The model is scripted, and takes the same steps in both forms. `gremio convert` makes the form that
the example lacks.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from race.prompts import Counter, token_counter
from testkit.model import MockModel
from testkit.script import Call, Say, Step
from testkit.server import Request
from testkit.world import SHOP, World

MAIN = "src/main/java/com/example/tienda"
TEST = "src/test/java/com/example/tienda"
REPOSITORY_FILE = f"{MAIN}/cliente/ClienteRepository.java"
Turn = tuple[str, list[Step]]


def read(path: str) -> Call:
    return Call("read", {"path": path})


def edit(path: str, old: str, new: str) -> Call:
    return Call("edit", {"path": path, "old": old, "new": new})


def queries(as_agent: bool) -> Iterator[Turn]:
    for number, field in enumerate(("Correo", "Nombre", "Ciudad")):
        request = f"añade una consulta de clientes por {field.lower()}"
        study: list[Step] = [read(f"{MAIN}/cliente/Cliente.java"), read(REPOSITORY_FILE)]
        query = f"Long> {{\n    List<Cliente> findBy{field}(String valor);\n"
        work: list[Step] = [edit(REPOSITORY_FILE, "Long> {", query), Say("Añadida.")]
        if as_agent:
            task = Call("task", {"agent": "repositorios-jpa", "prompt": f"tarea: {request}"})
            yield request, [task, *study, *work, Say("Añadida.")]
        elif number == 0:
            yield request, [Call("skill", {"name": "repositorios-jpa"}), *study, *work]
        else:
            yield request, work


def tests(as_agent: bool) -> Iterator[Turn]:
    model = f"{TEST}/producto/ProductoServiceTest.java"
    written = "ClienteServiceTest.java"
    content = (SHOP / model).read_text(encoding="utf-8").replace("Producto", "Cliente")
    classes = ("ClienteService", "Cliente", "ClienteDto", "ClienteRepository")
    work: list[Step] = [read(f"{MAIN}/cliente/{name}.java") for name in classes]
    work += [read(model), Call("write", {"path": f"{TEST}/cliente/{written}", "content": content})]
    work += [Say(f"Escrito {written}.")]
    request = "escribe los tests de ClienteService"
    if as_agent:
        task = Call("task", {"agent": "generar-tests", "prompt": "clase: ClienteService"})
        yield request, [task, *work, Say(f"Escrito {written}.")]
    else:
        skills = [Call("skill", {"name": name}) for name in ("generar-tests", "servicios")]
        yield request, [*skills, *work]
    for number in range(5):
        note = Call("write", {"path": f"notas/{number}.txt", "content": "Pendiente.\n"})
        yield f"apunta la nota {number}", [note, Say("Hecho.")]


def size(request: Request, count: Counter) -> int:
    body = request.json()
    calls = [call for message in body["messages"] for call in message.get("tool_calls", [])]
    texts = [message["content"] or "" for message in body["messages"]]
    texts += [call["function"]["arguments"] for call in calls]
    return count("\n".join([*texts, json.dumps(body["tools"], separators=(",", ":"))]))


def play(binary: Path, turns: list[Turn], converted: str | None, count: Counter) -> str:
    script = [step for _, steps in turns for step in steps]
    with World.temporary(binary, "home/tienda") as world, MockModel(script) as model:
        world.copy_shop()
        world.variables["GREMIO_UNDO"] = "false"
        if converted:
            world.gremio("convert", converted, model=model).ok()
        for number, (request, _) in enumerate(turns):
            thread = ["--continue"] if number > 0 else []
            world.gremio("run", "--trust", *thread, request, model=model).ok()
    sizes = [size(request, count) for request in model.main_requests]
    if len(sizes) != len(script):
        raise RuntimeError(f"{len(sizes)} requests for a script of {len(script)} steps")
    return f"{len(sizes)} | {sum(sizes):,} | {sizes[-1] - sizes[0]:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    binary = parser.parse_args().bin
    count, method = token_counter()
    print("| Job | Requests | Tokens sent | Left in the thread |\n|---|---|---|---|")
    for title, turns, converted in [
        ("JPA rules as a skill", queries(False), None),
        ("JPA rules as an agent", queries(True), "repositorios-jpa"),
        ("Test generation as a skill", tests(False), "generar-tests"),
        ("Test generation as an agent", tests(True), None),
    ]:
        print(f"| {title} | {play(binary, list(turns), converted, count)} |")
    print(f"\nTokens {method}.")


if __name__ == "__main__":
    main()
