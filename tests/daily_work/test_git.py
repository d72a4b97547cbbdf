"""Setting git up, pushing, and committing through pre-commit."""

from forge import HOST
from registries import PYPI, PYPI_FILES

HOOK_REPOSITORY = {
    ".pre-commit-hooks.yaml": (
        "- {id: no-todo, name: no-todo, entry: no-todo, language: python, types: [markdown]}\n"
    ),
    "pyproject.toml": """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "no_todo"
version = "1.0"
description = "Refuses unfinished pages."
scripts = { no-todo = "no_todo:main" }
""",
    "no_todo.py": """\
import sys

def main():
    return any("TODO" in open(name).read() for name in sys.argv[1:])
""",
}


def upstream_of(world, branch):
    return world.git("rev-parse", "--abbrev-ref", f"{branch}@{{upstream}}").strip()


def test_branches_and_worktrees(world, gremio):
    with gremio() as agent:
        agent.bash("git branch -m main")
        agent.bash("git worktree add .worktrees/prices -b prices")
        agent.bash("git worktree add .worktrees/taxes -b taxes")
        agent.write(".worktrees/taxes/taxes.md", "21%\n")
        agent.bash("cd .worktrees/taxes && git add . && git commit -m 'Add taxes'")
        agent.bash("git merge taxes")
        agent.bash("git worktree remove .worktrees/taxes && git branch -d taxes")
    assert agent.asked == []
    assert world.git("branch", "--format=%(refname:short)") == "main\nprices\n"
    assert world.git("log", "--format=%s") == "Add taxes\nStart\n"
    assert world.git("-C", ".worktrees/prices", "branch", "--show-current") == "prices\n"
    assert world.git("worktree", "list", "--porcelain").count("worktree /") == 2


def test_push_over_http(world, internet, gremio):
    remote = internet.forge.create_repository()
    with gremio() as agent:
        agent.bash(f"git remote add origin http://{HOST}/{remote}")
        agent.bash("git push -u origin master")
        agent.bash("git branch -m main")
        assert upstream_of(world, "main") == "origin/master"
        agent.bash("git push -u origin main")
        agent.bash("git commit --allow-empty -m More && git push")
    assert agent.asked == [f"connect to {HOST}"]
    assert upstream_of(world, "main") == "origin/main"
    assert internet.forge.git(remote, "log", "--format=%s", "main") == "More\nStart\n"


def test_push_over_ssh(world, internet, gremio):
    remote = internet.forge.create_repository()
    internet.forge.enrol(world)
    with gremio() as agent:
        agent.bash("git branch -m main")
        agent.bash(f"git remote add origin git@{HOST}:{remote} && git push -u origin main")
        agent.bash("git commit --allow-empty -m More && git push")
        agent.bash("git pull")
    assert agent.asked == ["use the credential `ssh`", f"connect to {HOST}"]
    assert upstream_of(world, "main") == "origin/main"
    assert internet.forge.git(remote, "log", "--format=%s", "main") == "More\nStart\n"


def test_pre_commit(world, internet, gremio):
    url = f"https://{HOST}/{internet.forge.create_repository()}"
    world.write({f"~/hooks/{name}": text for name, text in HOOK_REPOSITORY.items()})
    commit = "git init && git add . && git commit -m Hooks && git tag v1.0"
    world.shell(f"cd ~/hooks && {commit} && git push {url} v1.0").ok()
    settings = f"repos:\n- {{repo: '{url}', rev: v1.0, hooks: [id: no-todo]}}\n"
    world.write({".pre-commit-config.yaml": settings})

    with gremio() as agent:
        agent.bash("pre-commit install")
        agent.write("prices.md", "100\n")
        first = agent.bash("git add -A && git commit -m 'Add prices'")
        assert "Installing environment" in first
        assert "Passed" in first
        agent.write("taxes.md", "21%\n")
        second = agent.bash("git add -A && git commit -m 'Add taxes'")
        assert "Installing environment" not in second
        assert "Passed" in second
    hosts = [f"connect to {host}" for host in [HOST, PYPI, PYPI_FILES]]
    assert agent.asked == ["change the git hook .git/hooks/pre-commit", *hosts]
    assert "pre_commit" in agent.questions[0].change

    # The user's own commit goes through the hook, in the environment that the agent built.
    world.write({"taxes.md": "TODO\n"})
    stopped = world.shell("git commit -am Mine").exited(1).out
    assert "hook id: no-todo" in stopped
    assert "Installing environment" not in stopped
    assert world.git("log", "--format=%s") == "Add taxes\nAdd prices\nStart\n"
