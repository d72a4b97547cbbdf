//! What goes with an installation: completions, man pages, the schema, and the check of the
//! machine.

use crate::world::*;

#[test]
fn bash_completes_commands_and_their_flags() {
    let world = World::new();
    world.write("gremio.bash", world.gremio(&["completions", "bash"]).succeeded().out);
    let complete = |words: &str| {
        let script = format!(
            "source gremio.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _gremio gremio \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"
             echo \"${{COMPREPLY[*]}}\""
        );
        Run::of(world.program("bash").args(["-c", &script]).output().unwrap()).succeeded().out
    };
    assert_eq!(complete("gremio thr"), "thread\n");
    assert_eq!(complete("gremio thread un"), "undo\n");
    assert_eq!(complete("gremio run --cont"), "--continue\n");
    has(&world.gremio(&["completions", "zsh"]).succeeded().out, &["#compdef gremio"]);
    has(&world.gremio(&["completions", "fish"]).succeeded().out, &["complete -c gremio"]);
}

#[test]
fn every_command_has_a_man_page() {
    let world = World::new();
    has(&world.gremio(&["man"]).succeeded().out, &[".TH gremio 1", "gremio\\-run(1)"]);
    world.gremio(&["man", "--to", "share/man1"]).succeeded();
    has(&world.read("share/man1/gremio-run.1"), &["\\-\\-max\\-steps"]);
    assert!(world.has("share/man1/gremio.1") && world.has("share/man1/gremio-thread-undo.1"));
    has(&world.gremio(&["man", "--to", "share/man1/gremio.1"]).exited(3).err, &["cannot write"]);
}

#[test]
fn the_schema_is_printed_as_json() {
    let schema = World::new().gremio(&["schema"]).succeeded().json();
    assert_eq!(schema["properties"]["max_steps"]["default"], 200);
}

#[test]
fn doctor_says_what_the_model_lacks() {
    let mut world = World::new();
    let fix = |world: &World| world.gremio(&["doctor", "--json"]).json()["model_fix"].clone();
    has(fix(&world).as_str().unwrap(), &["set a provider's key"]);
    world.set("GREMIO_MODEL", "anthropic");
    has(&world.gremio(&["doctor"]).succeeded().out, &[fix(&world).as_str().unwrap()]);
    has(fix(&world).as_str().unwrap(), &["ANTHROPIC_API_KEY"]);
    world.set("ANTHROPIC_API_KEY", "not-a-real-key");
    assert_eq!(fix(&world), Value::Null);
}
