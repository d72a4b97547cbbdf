#!/usr/bin/env python3
"""Has an installed gremio do the README's task in a copy of the example shop.

    bench/main_job.py BINARY FOLDER

The home folder is FOLDER/home. The model is scripted: it loads a skill, reads its template, writes
a file and runs a command.
"""

import sys
from pathlib import Path

from testkit.script import Call, Say, Step
from testkit.world import World

TEMPLATE = ".opencode/skills/controladores-rest/plantilla.java.txt"
FILE = "src/main/java/com/example/tienda/cliente/ClienteController.java"


def main(binary: Path, folder: Path) -> None:
    world = World(folder, binary, "home/tienda")
    world.copy_shop()
    world.git("init", "-q")
    code = world.path(TEMPLATE).read_text().replace("{Entidad}", "Cliente")
    script: list[Step] = [
        Call("skill", {"name": "controladores-rest"}),
        Call("read", {"path": TEMPLATE}),
        Call("write", {"path": FILE, "content": code}),
        Call("bash", {"command": f"echo found-$(grep -c 'class ClienteController' {FILE})"}),
        Say("Creado."),
    ]
    run = world.run("crea el controlador de Cliente", script=script).ok()
    checks = {
        "the skill was not loaded": b"ResponseEntity.created" in run.requests[1].body,
        "the command did not run": b"found-1" in run.requests[-1].body,
        "the answer was not printed": run.out == "Creado.\n",
    }
    if faults := [fault for fault, holds in checks.items() if not holds]:
        sys.exit("; ".join(faults))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
