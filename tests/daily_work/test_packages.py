"""Installing packages and running tests: one question for each host, and none the second time."""

from registries import CRATE_FILES, CRATES, PYPI, PYPI_FILES

PYTHON_TEST = "def test_total(tmp_path):\n    assert (tmp_path / 'total').write_text('121') == 3\n"
RUST_PROGRAM = """\
fn main() {
    println!("{}", taxes::with_tax(100));
}

#[test]
fn adds_tax() {
    assert_eq!(taxes::with_tax(200), 242);
}
"""


def test_uv_and_pytest(world, gremio):
    with gremio() as agent:
        agent.bash("uv venv")
        agent.bash("uv pip install pytest")
        agent.write("test_total.py", PYTHON_TEST)
        assert "1 passed" in agent.bash(".venv/bin/pytest -q")
        agent.bash("uv pip install flit_core")
        assert "1 passed" in agent.bash("uv run pytest -q")
    assert agent.asked == [f"connect to {PYPI}", f"connect to {PYPI_FILES}"]
    assert "1 passed" in world.shell(".venv/bin/pytest -q").ok().out
    # The user's own uv finds the packages in its cache.
    world.shell("uv venv ../other && uv pip install --offline --python ../other pytest").ok()


def test_cargo(world, gremio):
    with gremio() as agent:
        agent.bash("cargo init")
        agent.bash("cargo add taxes")
        agent.read("src/main.rs")
        agent.write("src/main.rs", RUST_PROGRAM)
        agent.bash("cargo build")
        assert "1 passed" in agent.bash("cargo test")
    assert agent.asked == [f"connect to {CRATES}", f"connect to {CRATE_FILES}"]
    assert world.shell("target/debug/shop").ok().out == "121\n"
    # The user's own cargo finds the crate in its cache, and has nothing to build again.
    assert "Compiling" not in world.shell("cargo build --offline").ok().out
