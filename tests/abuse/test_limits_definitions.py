"""The limits of docs/definitions.md, skills.md, agents.md, hooks.md and custom-tools.md."""

import json

from limits import KIB, Limit, each_side_of, many, padded
from state import skill
from testkit.script import Call, Say

SKILL = ".agents/skills/big/SKILL.md"


def listing(world):
    return world.gremio("list", "--trust").ok().said


def instructions(world):
    run = world.run("go").ok()
    return run.sent + run.err


def skill_file(world, size):
    world.write({SKILL: padded(skill("big"), size)})
    return listing(world)


def agent_file(world, size):
    world.write({".agents/agents/big/AGENT.md": padded(skill("big"), size)})
    return listing(world)


def command_file(world, size):
    world.write({".agents/commands/big.md": padded(skill("big"), size)})
    return listing(world)


def settings_file(world, size):
    world.write({"gremio.toml": padded("context_window = 54321\n#", size)})
    run = world.run("--json", "--trust", "go")
    return run.exited(2 if size > 512 * KIB else 0).said


def frontmatter(world, size):
    head = padded("description: Use it for big.\nnote: ", size, "\n")
    world.write({SKILL: f"---\n{head}---\nText.\n"})
    return listing(world)


def all_instructions(world, size):
    world.write({"~/.config/gremio/gremio.toml": "context_window = 1000000"})
    first = padded("@more.md ", 128 * KIB)
    world.write({"AGENTS.md": first, "more.md": padded("Last rule. ", size - len(first))})
    return instructions(world)


def import_depth(world, depth):
    world.write({f"{index}.md": f"See @{index + 1}.md" for index in range(1, depth)})
    world.write({"AGENTS.md": "See @1.md", f"{depth}.md": "Last rule."})
    return instructions(world)


def folder_depth(world, depth):
    world.write({f".agents/skills/{'a/' * (depth - 1)}big/SKILL.md": skill("big")})
    return listing(world)


def folder_entries(world, count):
    world.write({SKILL: skill("big")})
    many(world, ".agents/skills/rest", count - 3)
    return listing(world)


def side_files(world, count):
    world.write({SKILL: skill("big")})
    many(world, ".agents/skills/big", count, ".txt")
    return world.run("@big").ok().sent


def tool_name(world, length):
    script = "#!/bin/sh\n# description: Counts.\n# writes: false\necho counted\n"
    world.write({f"~/.agents/tools/{'t' * length}.sh": script})
    run = world.run("--yes", "go", script=[Call("t" * length, {})]).ok()
    return run.sent + run.err


def tool_variable(world, size):
    header = "#!/bin/sh\n# description: Counts.\n# argument: text (string) Any\n# writes: false\n"
    world.write({"~/.agents/tools/count.sh": header + 'echo "variable of ${#ARG_text}."\n'})
    return world.run("--yes", "go", script=[Call("count", {"text": "x" * size})]).ok().sent


def hook(world, event, command):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    world.write({"~/.claude/settings.json": json.dumps({"hooks": hooks})})


def hook_text(world, size):
    world.write({"said": padded("", size, "<end>")})
    hook(world, "UserPromptSubmit", "cat said")
    return world.run("go").ok().sent


def hook_objections(world, count):
    hook(world, "Stop", f'echo >> n; [ "$(wc -l < n)" -gt {count} ] || {{ echo no >&2; exit 2; }}')
    run = world.run("go").ok()
    return f"{len(run.requests)} requests\n{run.err}"


def delegating(world, script):
    helper = "---\ndescription: Helps.\nmode: subagent\n---\nHelp.\n"
    world.write({".agents/agents/helper/AGENT.md": helper})
    run = world.run("--json", "--yes", "go", script=script).ok()
    started = sum(event["type"] == "subagent_started" for event in run.events)
    errors = [event for event in run.events if event.get("is_error")]
    return f"{started} started\n{errors}"


def subagent_depth(world, depth):
    return delegating(world, [Call("task", {"agent": "helper", "prompt": "Go on."})] * depth)


def subagents_in_a_turn(world, count):
    calls = (
        Call("task", {"agent": "helper", "prompt": f"Part {index}."}) for index in range(count)
    )
    return delegating(world, [step for call in calls for step in (call, Say("done"))])


LOADED = "Use it for big."
TOO_LARGE = "the limit is 512 KiB"
LIMITS = [
    Limit(skill_file, 512 * KIB, LOADED, TOO_LARGE),
    Limit(agent_file, 512 * KIB, LOADED, TOO_LARGE),
    Limit(command_file, 512 * KIB, LOADED, TOO_LARGE),
    Limit(settings_file, 512 * KIB, '"window":54321', TOO_LARGE),
    Limit(frontmatter, 64 * KIB, LOADED, "over the limit of 64 KiB"),
    Limit(all_instructions, 256 * KIB, "Last rule.", "may total 256 KiB"),
    Limit(import_depth, 5, "Last rule.", "more than 5 imports deep"),
    Limit(folder_depth, 6, LOADED, "more than 6 folders down"),
    Limit(folder_entries, 200_000, LOADED, "over 200,000 entries", is_cut=True),
    Limit(side_files, 40, "0.txt", "and 1 more", is_cut=True),
    Limit(tool_name, 64, "counted", "over 64 characters"),
    Limit(tool_variable, 32_000, "variable of 32000.", "variable of 0."),
    Limit(hook_text, 10_000, "<end>", "<end</gremio>"),
    Limit(hook_objections, 8, "9 requests", "after 8 objections", is_cut=True),
    Limit(subagent_depth, 3, "3 started", "is_error", is_cut=True),
    Limit(subagents_in_a_turn, 64, "64 started", "may start 64 subagents", is_cut=True),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
