"""The limits of docs/running.md and undo.md."""

from limits import MIB, Limit, each_side_of, many, padded, zeros
from testkit.script import Call


def result(world, tool, **arguments):
    return world.run("--yes", "go", script=[Call(tool, arguments)]).ok().results[0]


def piped_input(world, size):
    run = world.run("go", piped=padded("", size))
    return run.exited(2 if size > 2 * MIB else 0).said


def steps(world, count):
    script = [Call("todo", {"items": [f"Step {index}"]}) for index in range(count - 1)]
    return world.run("--quiet", "go", script=script).exited(3 if count > 200 else 0).said


def read_lines(world, count):
    world.write({"a": "x\n" * count})
    return result(world, "read", path="a")


def read_line(world, size):
    world.write({"a": padded("", size, "<end>") + "\n"})
    return result(world, "read", path="a")


def read_last_line(world, size):
    world.write({"a": padded("", size, "<end>")})
    return result(world, "read", path="a")


def read_crlf_line(world, size):
    world.write({"a": padded("", size, "<end>") + "\r\n"})
    return result(world, "read", path="a")


def read_image(world, size):
    world.write({"a.png": b"\x89PNG\r\n\x1a\n".ljust(size, b"\0")})
    run = world.run("go", script=[Call("read", {"path": "a.png"})]).ok()
    return run.requests[-1].body.decode()


def edit_file(world, size):
    world.write({"a": padded("old\n", size)})
    return result(world, "edit", path="a", old="old", new="new")


def bash_command(world, size):
    return result(world, "bash", command=padded("echo it ran #", size))


def bash_output(world, size):
    world.write({"a": padded("", size, "<end>")})
    return result(world, "bash", command="cat a")


def saved_output(world, size):
    return result(world, "bash", command=f"head -c {size} /dev/zero")


def jobs(world, count):
    calls = [
        Call("bash", {"command": f"sleep {3000 + index}", "background": True})
        for index in range(count)
    ]
    return world.run("--yes", "go", script=calls).ok().results[-1]


def todo_items(world, count):
    return result(world, "todo", items=[f"Step {index}" for index in range(count)])


def grep_results(world, count):
    world.write({"a": "x\n" * count})
    return result(world, "grep", pattern="x")


def glob_results(world, count):
    many(world, "all", count)
    return result(world, "glob", pattern="all/*")


def undone(world):
    run = world.run("--yes", "go", script=[Call("bash", {"command": "rm -f big a"})]).ok()
    return run.err + world.gremio("thread", "undo").said


def undo_file(world, size):
    zeros(world, "big", size)
    return undone(world) + f"is back: {world.path('big').exists()}"


def undo_untracked(world, count):
    world.write({"a": "a"})
    many(world, "rest", count - 2)
    return undone(world) + f"is back: {world.path('a').exists()}"


LIMITS = [
    Limit(piped_input, 2 * MIB, "done", "over the limit of 2.0 MiB"),
    Limit(steps, 200, "done", "max-steps"),
    Limit(read_lines, 2000, "2000\tx", "offset 2001", is_cut=True),
    Limit(read_line, 4000, "<end>\n", "line cut: 1 more"),
    Limit(read_last_line, 4000, "<end>\n", "line cut: 1 more"),
    Limit(read_crlf_line, 4000, "<end>\n", "line cut: 1 more"),
    Limit(read_image, 3_750_000, "data:image/png", "over the limit of 3.6 MiB"),
    Limit(edit_file, 32 * MIB, "Edited a", "at most 32.0 MiB"),
    Limit(bash_command, 128_000, "it ran", "over 128000 bytes"),
    Limit(bash_output, 30_000, "<end>", "output truncated", is_cut=True),
    Limit(saved_output, 32 * MIB, "all of it is in", "the first 32.0 MiB are in"),
    Limit(jobs, 16, "%16", "16 jobs are running already"),
    Limit(todo_items, 100, "0 of 100 done", "at most 100"),
    # A search stops at its last result, without looking for another.
    Limit(grep_results, 10_000, "a:10000:x", "stopped at 10000 results", is_cut=True),
    Limit(glob_results, 10_000, "all/", "stopped at 10000 results", is_cut=True),
    Limit(undo_file, 64 * MIB, "is back: True", "Undo does not cover"),
    Limit(undo_untracked, 50_000, "is back: True", "Undo covers only 50000", is_cut=True),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
