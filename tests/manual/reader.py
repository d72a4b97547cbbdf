"""A reader's machine: a new home, a clone of the example shop, and no way to another host."""

import sys
from pathlib import Path

GITCONFIG = """\
[user]
name = Ada
email = ada@example.com
[init]
defaultBranch = main
[url "file://{remotes}/"]
insteadOf = https://github.com/
insteadOf = git@git.acme.example:
"""


def skill(name, description):
    return f"---\nname: {name}\ndescription: {description}\n---\n\nSigue las reglas de la casa.\n"


# What each of the manual's remote repositories holds.
CATALOG = {
    "skills/jpa/SKILL.md": skill("jpa", "Reglas de JPA. Usar al escribir una entidad."),
    "skills/migraciones/SKILL.md": skill("migraciones", "Usar al migrar la base de datos."),
    "agents/revisor/AGENT.md": skill(
        "revisor", "Usar para revisar un cambio.\nskills: [migraciones]"
    ),
}


def set_up(world, model, proxy):
    """Sends gremio to `model`, and every request for another host to `proxy`."""
    world.variables |= {
        "PATH": f"{world.top / 'bin'}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "file",
        "ALL_PROXY": proxy.url,
        "NO_PROXY": "127.0.0.1",
        "GREMIO_LOCAL_SERVERS": "none",
        "GREMIO_MODEL": "openai-compatible/shopkeeper",
        "GREMIO_BASE_URL": model.base_url,
    }
    world.write({"~/.gitconfig": GITCONFIG.format(remotes=world.top / "remotes")})
    # The real Maven would download the shop's dependencies.
    world.write_program("../bin/mvn", "#!/bin/sh\ntest -f pom.xml\n")
    world.path("../bin/gremio").symlink_to(world.binary)
    world.path("../bin/python3").symlink_to(Path(sys.executable).resolve())
    world.copy_shop()
    world.shell("git init -q && git add . && git commit -qm tienda").ok()


def add_remotes(world):
    """Lets gremio fetch, and puts local repositories behind the manual's git addresses."""
    if world.path("../remotes").exists():
        return
    world.go_online()
    world.write({f"../catalog/{path}": text for path, text in CATALOG.items()})
    world.write({"../org/skills/estilo/SKILL.md": skill("estilo", "Usar al dar formato.")})
    world.shell("cd ../catalog && git init -q && git add . && git commit -qm catalog").ok()
    for name in ["acme/skills", "anthropics/skills", "tools/market"]:
        world.shell(f"git clone -q --bare ../catalog ../remotes/{name}.git").ok()
