#!/usr/bin/env python3
"""Take the README's picture: the real program in examples/tienda, with a scripted model."""

from __future__ import annotations

import argparse
from pathlib import Path

from testkit.model import MockModel
from testkit.screen import Program
from testkit.script import Call, Say, Step
from testkit.world import REPOSITORY, World

FOLDER = "src/main/java/com/example/tienda/cliente"
ADDED = """\
public interface ClienteRepository extends JpaRepository<Cliente, Long> {
    Optional<Cliente> findByEmail(String email);
}"""
OLD = ADDED.split("\n")[0] + "}"
SCRIPT: list[Step] = [
    Call("skill", {"name": "repositorios-jpa"}),
    Call("read", {"path": f"{FOLDER}/ClienteRepository.java"}),
    Call(
        "edit",
        {"path": f"{FOLDER}/ClienteRepository.java", "old": OLD, "new": ADDED},
    ),
    Call("task", {"agent": "revisor-dtos", "prompt": f"archivo: {FOLDER}/ClienteDto.java"}),
    Call("read", {"path": f"{FOLDER}/ClienteDto.java"}),
    Say("PASS"),
    Say("Añadí `findByEmail`, que devuelve un **Optional**. El revisor no ve problemas."),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    parser.add_argument("--output", type=Path, default=REPOSITORY / "docs/terminal.svg")
    arguments = parser.parse_args()
    with World.temporary(arguments.bin, "home/tienda") as world, MockModel(SCRIPT) as model:
        world.copy_shop()
        world.git("init", "-q")
        environment = world.environment(model) | {
            "GREMIO_MODEL": "openai-compatible/scripted",
            "GREMIO_CONTEXT_WINDOW": "16000",
            "GREMIO_THEME": "dark",
        }
        with Program([str(world.binary), "--trust"], world.project, environment) as program:
            program.until(b"Ask anything")
            program.press("busca clientes por email en el repositorio JPA\r")
            program.until(b"file changed")
            program.press("ahora el servicio, con @serv")
            program.settle()
            arguments.output.write_text(program.svg(), encoding="utf-8")


if __name__ == "__main__":
    main()
