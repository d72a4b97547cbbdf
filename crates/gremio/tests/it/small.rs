//! The help that a small model gets, with a scripted server whose model's name gives its size.

use gremio_testkit::Response;

use crate::world::*;

const SKILL: &str = "---\ndescription: Rules for views. Use when creating or changing a view.\n\
    ---\nStart from `outline.txt`. Never use `@cache`.";
const CART: &str =
    "import json\n\n# Kept in cents.\nTOTAL = 0\n\n\ndef show():\n    return json.dumps(TOTAL)\n";

fn world() -> World {
    World::with(&[
        (".agents/skills/views/SKILL.md", SKILL),
        (".agents/skills/views/outline.txt", "THE OUTLINE"),
        (".agents/skills/views/manual.txt", &"A long manual. ".repeat(1000)),
        ("app/views/cart.py", CART),
        ("app/invoice.py", "THE INVOICE"),
        ("app/other.py", "UNRELATED"),
    ])
}

fn run_small(world: &World, request: &str, script: impl IntoIterator<Item = Response>) -> Run {
    world.run(&["--model", "openai-compatible/coder:1.7b", request], script)
}

fn block(code: &str) -> Response {
    say(&format!("Here it is:\n```python\n{code}```"))
}

#[test]
fn it_is_briefed_and_its_code_block_becomes_the_file() {
    let world = world();
    let script = [block("@cache\ndef show():\n    return json.dumps(1)\n")];
    let run = run_small(&world, "create a view for invoices", script).succeeded();
    assert_eq!(run.out, "Created app/views/invoices.py.\n");
    assert_eq!(run.requests.len(), 1);
    let expected = "import json\ndef show():\n    return json.dumps(1)\n";
    assert_eq!(world.read("app/views/invoices.py"), expected);
    has(&run.err, &["put back 1 line", "took out `@cache`"]);

    let sent = run.shown(0);
    has(&sent, &["THE OUTLINE", "THE INVOICE", "Kept in cents", "manual.txt"]);
    lacks(&sent, &["UNRELATED", "A long manual"]);
    assert!(sent.find("THE OUTLINE") < sent.find("create a view for invoices"));
    assert_eq!(run.tools(0), ["read", "write", "edit", "bash", "grep"]);

    world.gremio(&["thread", "undo"]).succeeded();
    assert!(!world.has("app/views/invoices.py"));
}

#[test]
fn a_file_may_also_come_bare_or_in_tags() {
    let code = "import os\n\nprint(os.name)\n";
    for reply in [code.to_string(), format!("Sure.\n<file path=\"a.py\">\n{code}</file>")] {
        let world = world();
        run_small(&world, "create a view for invoices", [say(&reply)]).succeeded();
        assert_eq!(world.read("app/views/invoices.py"), code);
    }
}

#[test]
fn a_large_model_gets_none_of_it() {
    let run = world().run(&["create a view for invoices"], [block("x = 1\n")]).succeeded();
    lacks(&run.shown(0), &["THE OUTLINE", "THE INVOICE"]);
    has(&run.out, &["x = 1"]);
}

#[test]
fn a_copy_that_loses_the_file_is_never_saved() {
    let cut = Response::chat(&json!({"content": format!("```\n{CART}x = (")}), "length");
    for (reply, fault) in [
        (block("def count():\n    return 1\n"), "leaves out part of the file"),
        (block(CART), "leaves the file as it was"),
        (say("```bash\necho 'x = 1' >> cart.py\n```"), "no code block"),
        (say("You could add a function."), "no code block"),
        (say(&format!("```\n{CART}x = 1\n")), "cut short"),
        (cut, "cut short"),
    ] {
        let world = world();
        let run = run_small(&world, "add a count to cart.py", vec![reply; 2]).exited(3);
        has(&run.last(), &["That was not saved", fault]);
        has(&run.err, &["app/views/cart.py was not written", fault]);
        assert_eq!(world.read("app/views/cart.py"), CART);
    }
}

#[test]
fn an_addition_keeps_the_lines_that_the_model_dropped_and_their_endings() {
    let world = world();
    world.write("app/views/cart.py", CART.replace('\n', "\r\n"));
    let copy = CART.replace("# Kept in cents.\n", "") + "COUNT = 1\n";
    let run = run_small(&world, "añade un contador a cart.py", [block(&copy)]).succeeded();
    assert_eq!(run.out, "He cambiado app/views/cart.py.\n");
    assert_eq!(world.read("app/views/cart.py"), format!("{CART}COUNT = 1\n").replace('\n', "\r\n"));
}

#[test]
fn the_rules_hold_for_what_is_brought_and_for_what_is_written() {
    let world = world();
    let rules =
        json!({"permissions": {"deny": ["Read(./app/invoice.py)", "Edit(./app/views/**)"]}});
    world.write(".claude/settings.json", rules.to_string());
    world.write(".env", "TOKEN=made-up-value");
    let script = [block("x = 1\n"), say("Done.")];
    let run = run_small(&world, "create a view for invoices using .env", script).exited(3);
    lacks(&run.last(), &["THE INVOICE", "made-up-value"]);
    has(&run.last(), &["Permission denied"]);
    has(&run.err, &["changed no file"]);
    assert!(!world.has("app/views/invoices.py"));
}

#[test]
fn a_second_order_is_left_to_the_model() {
    let script = [block("x = 1\n"), bash("cat app/views/invoices.py"), say("It ran.")];
    let run = run_small(&world(), "create a view for invoices and run it", script).succeeded();
    assert_eq!(run.out, "It ran.\n");
    has(&run.last(), &["x = 1"]);
    run.assert_each_request_extends_the_last();
}

#[test]
fn a_model_that_only_describes_a_change_is_sent_back_and_then_fails() {
    let talk = || say("You should rename it.");
    let run = run_small(&world(), "rename show in cart.py", [talk(), talk()]).exited(3);
    has(&run.last(), &["No file has changed yet"]);
    has(&run.err, &["changed no file"]);

    let world = world();
    let edit = call("edit", json!({"path": "app/views/cart.py", "old": "show", "new": "draw"}));
    run_small(&world, "rename show in cart.py", [talk(), edit, say("Done.")]).succeeded();
    has(&world.read("app/views/cart.py"), &["def draw"]);
}

#[test]
fn it_may_name_a_new_file_but_not_one_that_exists() {
    let world = world();
    let named = |path: &str| say(&format!("File: {path}\n```\nprint(1)\n```"));
    run_small(&world, "write a script", [named("app/other.py"), named("one.py")]).succeeded();
    assert_eq!([world.read("app/other.py"), world.read("one.py")], ["UNRELATED", "print(1)\n"]);
}

#[test]
fn a_question_or_a_plan_is_answered_and_writes_nothing() {
    let world = world();
    let run = run_small(&world, "What does cart.py do?", [block("x = 1\n")]).succeeded();
    has(&run.shown(0), &["Kept in cents"]);
    let plan = ["--model", "openai-compatible/coder:1.7b", "--agent", "plan", "fix cart.py"];
    has(&world.run(&plan, [block("x = 1\n")]).succeeded().out, &["x = 1"]);
    assert_eq!(world.read("app/views/cart.py"), CART);
}

#[test]
fn after_three_failed_steps_it_must_answer() {
    let script = ["a", "b", "c", "d"].map(read);
    let run = run_small(&world(), "look around", script).exited(3);
    assert_eq!(run.requests[3]["tool_choice"], "none");
    has(&run.err, &["made no headway"]);
}

#[test]
fn a_tiny_model_is_not_asked_to_change_a_file_unless_all_tools_is_set() {
    let mut world = world();
    let arguments = ["--model", "openai-compatible/coder:0.5b", "create a view for invoices"];
    let run = world.run(&arguments, []).exited(3);
    has(&run.err, &["too small to change files"]);
    assert!(run.requests.is_empty());
    world.set("GREMIO_ALL_TOOLS", "1");
    world.run(&arguments, [block("x = 1\n")]).succeeded();
    assert!(world.has("app/views/invoices.py"));
}
