"""The limits of docs/marketplace.md, and of the files that export copies."""

import tarfile
import zipfile

from limits import MIB, Limit, each_side_of, many, zeros
from state import skill

SKILL = skill("big")


def added(world, source, *flags):
    run = world.gremio("add", source, "--yes", *flags)
    assert run.status == 0 or (run.status == 1 and world.files() == {}), run.err
    return run.said


def artifact_size(world, size):
    world.write({"../big/SKILL.md": SKILL})
    zeros(world, "../big/data.bin", size - len(SKILL))
    return added(world, "../big")


def artifact_files(world, count):
    world.write({"../big/SKILL.md": SKILL})
    many(world, "../big", count - 1)
    return added(world, "../big")


def archive_size(world, size):
    world.write({"../big/SKILL.md": SKILL})
    with tarfile.open(world.path("../pack.tar"), "w") as archive:
        archive.add(world.path("../big"), "skills/big")
    with open(world.path("../pack.tar"), "ab") as file:
        file.truncate(size)
    return added(world, "../pack.tar")


def zipped(world, entries):
    with zipfile.ZipFile(world.path("../pack.zip"), "w", compresslevel=1) as archive:
        archive.writestr("skills/big/SKILL.md", SKILL)
        for name, content in entries:
            archive.writestr(name, content, zipfile.ZIP_DEFLATED if content else zipfile.ZIP_STORED)
    return added(world, "../pack.zip")


def unpacked_size(world, size):
    return zipped(world, [("rest/data.bin", bytes(size - len(SKILL)))])


def archive_entries(world, count):
    return zipped(world, ((f"rest/{index}", b"") for index in range(count - 1)))


def exported(world):
    return world.gremio("export", "--to", "claude", "--dry-run").ok().said


def exported_files(world, count):
    world.write({".agents/skills/big/SKILL.md": SKILL})
    many(world, ".agents/skills/big", count)
    return exported(world)


ADDED = "Added the skill `big`"
LIMITS = [
    Limit(artifact_size, 64 * MIB, ADDED, "the limit is 64.0 MiB"),
    Limit(artifact_files, 5000, ADDED, "over 5000 files and folders"),
    Limit(archive_size, 64 * MIB, ADDED, "the limit is 64.0 MiB"),
    Limit(unpacked_size, 128 * MIB, ADDED, "128.0 MiB unpacked"),
    Limit(archive_entries, 50_000, ADDED, "50000 entries"),
    Limit(exported_files, 5000, "1 exported", "past the first 5,000", is_cut=True),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
