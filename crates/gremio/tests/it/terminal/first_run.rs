//! The first run: trust, and finding a model or a key.

use super::*;

const HOOKS: &str = concat!(
    r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "#,
    r#""command": "touch hooked"}]}]}}"#
);

#[test]
fn it_says_what_it_found_and_asks_nothing_when_nothing_would_run() {
    let world = World::with(&[
        (".claude/skills/a/SKILL.md", &definition("a", "")),
        ("~/.claude/skills/b/SKILL.md", &definition("b", "")),
        (".opencode/agents/c.md", &definition("c", "")),
        (".claude/skills/broken/SKILL.md", "---\nname: broken\n"),
    ]);
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.snapshot("welcome");
    terminal.quit();
    assert_eq!(world.gremio(&["thread", "list", "--json"]).json()["threads"], json!([]));
}

#[test]
fn it_lists_what_would_run_and_runs_it_only_once_trusted() {
    let world = World::with(&[(".claude/settings.json", HOOKS)]);
    let server = counter();
    let mut terminal = world.launch(Some(&server), &[]);
    terminal.wait("Do you trust these?").snapshot("trust");
    terminal.send("", IDLE).send("go", "reply 1.");
    assert!(!world.has("hooked"));
    terminal.press("/trust").press(ENTER).wait("Do you trust these?");
    terminal.press("2").wait("Trusted.");
    terminal.send("go", "reply 2.").quit();
    assert!(world.has("hooked"));
    world.terminal(&server, &[]).quit();
}

#[test]
fn it_finds_a_local_server_and_remembers_the_choice() {
    let server = Server::with_list(|request| {
        if request.body.is_empty() {
            Response::json(200, &json!({"data": [{"id": "coder"}, {"id": "text-embed"}]}))
        } else {
            say("From the local model.")
        }
    });
    let mut world = World::new();
    world.set("GREMIO_LOCAL_SERVERS", &server.url());
    let mut terminal = world.launch(None, &[]);
    terminal.wait("1. openai-compatible/coder: already running").wait("2. A provider's key");
    terminal.send("", IDLE).send("go", "From the local model.").quit();
    world.launch(None, &[]).wait("build · openai-compatible/coder");

    let other = World::new();
    let mut terminal = other.launch(None, &[]);
    terminal.wait("Which model?");
    terminal.press("2").press(&server.url()).press(ENTER).wait("1 of 1");
    terminal.send("", IDLE).send("go", "From the local model.");
}

#[test]
fn it_takes_a_key_without_showing_it_or_finds_one() {
    let mut world = World::new();
    let mut terminal = world.launch(None, &[]);
    terminal.wait("Which model?");
    assert_eq!(terminal.text().contains("The embedded model"), cfg!(feature = "local"));
    terminal.press("11").wait("Paste your Anthropic key");
    terminal.paste("made-up-key\n").wait("•••••••••••");
    terminal.press(ENTER).wait("build · anthropic/");
    lacks(&terminal.bytes(), &["made-up-key"]);
    has(&world.read("~/.config/gremio/keys.json"), &["made-up-key"]);
    world.set("OPENAI_API_KEY", "another-made-up-key");
    world.launch(None, &[]).wait("Using OpenAI with OPENAI_API_KEY").wait(IDLE);
}

#[test]
fn it_names_a_restriction_that_does_not_hold_however_many_problems_there_are() {
    let world = World::with(&[("~/.claude/settings.json", r#"{"availableModels": ["opus"]}"#)]);
    for number in 0..8 {
        world.write(&format!(".claude/skills/s{number}/SKILL.md"), "---\nname: broken\n");
    }
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    has(&terminal.all(), &["`availableModels`"]);
    terminal.quit();
}
