//! Inputs, PASS/FAIL and JSON answers.

use crate::world::*;

const REVIEWER: &str = "---\ndescription: Revisa\n---\n## Entradas\n- `rutaArchivo`: qué revisar\n\
    - **Criterio de revisión**: cómo\n- nivel (opcional): cuánto\n\n## Proceso\n1. Lee.\n\n\
    ## Salida\n`PASS`, o `FAIL` y `archivo:inicio-fin:descripción`.";

fn world() -> World {
    World::with(&[(".opencode/agents/r.md", REVIEWER), ("src/a b.txt", "1\n2\n3")])
}

#[test]
fn the_caller_sees_the_inputs_and_is_sent_back_once() {
    let world = world();
    let run = world
        .run(&["go"], [task("r", "ruta_archivo: a"), task("r", "just do it"), say("PASS")])
        .succeeded();
    has(
        &run.shown(0),
        &["Inputs: rutaArchivo, Criterio de revisión, nivel?. Answers PASS or FAIL."],
    );
    let results = run.results();
    has(&results[0], &["was not started", "- Criterio de revisión: cómo"]);
    lacks(&results[0], &["rutaArchivo", "nivel"]);
    assert_eq!(answers(results)[1], "PASS");
    assert_eq!(run.requests.len(), 4);
    assert_eq!(
        answers(
            world
                .results(&[], [task("r", "Ruta archivo: a; criterio de revision: b"), say("PASS")])
        ),
        ["PASS"]
    );
    assert_eq!(world.run(&["@r whatever"], [say("PASS")]).succeeded().out, "PASS\n");
}

#[test]
fn the_verdict_is_the_exit_status_in_every_format() {
    let world = world();
    let fail = "FAIL\nsrc/a b.txt:2-3:100% mal: sí";
    let run = |flags: &[&str]| {
        world.run(&[flags, &["--agent", "r", "go"]].concat(), [say(fail)]).exited(1)
    };
    assert_eq!(run(&[]).out, format!("{fail}\n"));
    let done = run(&["--json"]).done();
    assert_eq!(
        [&done["verdict"], &done["findings"]],
        [
            &json!("FAIL"),
            &json!([{"file": "src/a b.txt", "start": 2, "end": 3, "description": "100% mal: sí"}])
        ]
    );
    assert_eq!(
        run(&["--format", "github"]).out,
        "FAIL\n::error file=src/a b.txt,line=2,endLine=3,title=r::100%25 mal: sí\n"
    );
    let place = json!({
        "artifactLocation": {"uri": "src/a%20b.txt"},
        "region": {"startLine": 2, "endLine": 3},
    });
    let sarif = run(&["--format", "sarif"]).json();
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"], place);
    world.run(&["@r go"], [say(fail)]).exited(1);
    assert_eq!(
        world.run(&["--json", "--agent", "r", "go"], [say("PASS\n")]).succeeded().done()["verdict"],
        "PASS"
    );
}

#[test]
fn a_wrong_answer_is_sent_back_with_the_reason() {
    let wrong = [
        ("**PASS**", "exactly PASS or FAIL"),
        ("PASS\nAll good", "nothing after it"),
        ("FAIL", "at least one"),
        ("FAIL\nsrc/a b.txt:2:x", "is not `file:start-end:description`"),
        ("FAIL\nno.txt:1-1:x", "`no.txt` does not exist"),
        ("FAIL\nsrc/a b.txt:3-4:x", "has 3 lines"),
        ("FAIL\nsrc/a b.txt:3-2:x", "start cannot be after end"),
        ("FAIL\n/etc/passwd:1-1:x", "does not exist in the project"),
    ];
    for (answer, reason) in wrong {
        let run = world().run(&["--agent", "r", "go"], [say(answer), say("PASS")]).succeeded();
        has(texts(&run.requests[1], Some("user")).last().unwrap(), &[reason]);
        assert_eq!(run.out, "PASS\n");
    }
}

#[test]
fn after_three_corrections_the_contract_is_broken() {
    let world = world();
    let run =
        world.run_with(&Server::with(|_| say("Looks fine")), &["--agent", "r", "go"]).exited(3);
    assert_eq!(run.requests.len(), 4);
    assert_eq!(run.out, "");
    has(&run.err, &["broke its output contract"]);
    let script = [task("r", "rutaArchivo, criterio de revisión")]
        .into_iter()
        .chain(["a", "b", "c", "d"].map(say));
    has(&world.results(&[], script)[0], &["`r` failed", "broke its output contract"]);
}

#[test]
fn frontmatter_states_a_contract_or_switches_it_off() {
    let outputs = [
        (REVIEWER.replace("Revisa\n", "d\ncontract: false\n"), "text"),
        (REVIEWER.replace("Revisa\n", "d\noutput: text\n"), "text"),
        (definition("r", "output: pass-fail"), "pass-fail"),
        (
            definition("r", "")
                + "### OUTPUT:\n```\nPASS\n```\nor\n```\nFAIL\nfile:start-end:why\n```",
            "pass-fail",
        ),
        (definition("r", "") + "## Output Format\n```\n# Report\nTests: PASS/FAIL\n```", "text"),
        (definition("r", "") + "## Notes\nPASS or FAIL\n```\n## Output\nPASS or FAIL\n```", "text"),
    ];
    for (text, format) in outputs {
        let list = World::with(&[(".agents/agents/r.md", &text)]).list();
        assert_eq!(named(&list, "agents", "r")["contract"]["output"]["format"], format, "{text}");
    }
    let list =
        World::with(&[(".agents/agents/r.md", &definition("r", "inputs: [file, 'depth?']"))])
            .list();
    let inputs = &named(&list, "agents", "r")["contract"]["inputs"];
    assert_eq!(
        [&inputs[0]["name"], &inputs[1]["name"], &inputs[1]["required"]],
        [&json!("file"), &json!("depth"), &json!(false)]
    );
}

#[test]
fn a_json_schema_is_checked_the_same_way() {
    let schema =
        r#"{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}"#;
    for text in [
        definition("j", &format!("output: {schema}")),
        definition("j", "output: schema.json"),
        format!("{}## Salida\n```json\n{schema}\n```", definition("j", "")),
    ] {
        let world =
            World::with(&[(".agents/agents/j.md", &text), (".agents/agents/schema.json", schema)]);
        let run = world
            .run(
                &["--agent", "j", "go"],
                ["three", "{\"n\": \"3\"}", "```json\n{\"n\": 3}\n```"].map(say),
            )
            .succeeded();
        has(&run.last(), &["it is not JSON", "at `/n`"]);
        assert_eq!(run.json(), json!({"n": 3}));
    }
}

#[test]
fn contracts_as_people_word_them() {
    let verdicts = [
        "## Salida\nResponde solo PASS o FAIL.\n### Ejemplo\nPASS",
        "## Salida: PASS o FAIL",
        "**Salida:** `PASS` o `FAIL`",
        "## Formato de respuesta\n| caso | texto |\n|-|-|\n| bien | PASS |\n| mal | FAIL |",
        "## Output Requirements\n```\n# if all is well\nPASS\n```\nOtherwise FAIL.",
        "## Verdict\nThe first line is PASS or FAIL.",
    ];
    let reports = [
        "## Output\nWrite a Markdown report that lists each test with PASS or FAIL.",
        "## Output\nFirst line is PASS, WARN or FAIL.",
        "## Summary\nText.\n## Verdict\nPASS | FAIL",
    ];
    let contract = |body: &str| {
        named(
            &World::with(&[(".agents/agents/r.md", &(definition("r", "") + body))]).list(),
            "agents",
            "r",
        )["contract"]
            .clone()
    };
    for body in &verdicts {
        assert_eq!(contract(body)["output"]["format"], "pass-fail", "{body}");
    }
    for body in &reports {
        assert_eq!(contract(body)["output"]["format"], "text", "{body}");
    }
    let inputs = [
        "## Entradas\n- `a`\n### Opcionales\n- `b`",
        "## Inputs\n| # | Name | Required |\n|-|-|-|\n| 1 | a | yes |\n| 2 | b | no |",
        "## Entradas\n- **Obligatorio:** `a`\n- **Opcional:** `b`",
        "## Inputs\n- `a` (required): not the default\n- b: defaults to 1\n\
         - Read `docs/x.md` first, then go on",
    ];
    for body in inputs {
        let read: Vec<_> = contract(body)["inputs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|input| format!("{} {}", input["name"], input["required"]))
            .collect();
        assert_eq!(read, ["\"a\" true", "\"b\" false"], "{body}");
    }
}

#[test]
fn a_message_for_a_reviewer_never_goes_to_another_agent() {
    let world = World::with(&[
        (".opencode/agents/revisor.md", &definition("revisor", "mode: primary")),
        (".opencode/agents/roto.md", "---\npermission:\n  edit: deny\n    x: [\n---\nText."),
    ]);
    has(&world.run(&["@revisor go"], []).succeeded().last(), &["Body of revisor."]);
    has(&world.run(&["@revisr go"], []).exited(2).err, &["did you mean `@revisor`"]);
    has(&world.run(&["@roto go"], []).exited(2).err, &["did not load"]);
}
