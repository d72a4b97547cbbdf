//! `gremio new` and `gremio convert`.

use crate::world::*;

fn problems(world: &World) -> Value {
    world.gremio(&["check", "--json"]).succeeded().json()["problems"].clone()
}

#[test]
fn new_files_pass_check_in_either_language() {
    let world = World::new();
    let spanish = "Revisa las facturas: totales e IVA. Usar cuando cambia una factura.";
    for arguments in [
        &["skill", "jpa-rules"][..],
        &["agent", "dto-style"],
        &["agent", "a1"],
        &["agent", "a2"],
        &["agent", "other"],
        &["agent", "facturas", "-d", spanish],
        &["skill", "iva", "-d", "Reglas del IVA. Usar al calcular un impuesto."],
    ] {
        world.gremio(&[&["new"], arguments].concat()).succeeded();
    }
    assert_eq!(problems(&world), json!([]));
    world.gremio(&["check", "--strict"]).succeeded();
    let list = world.list();
    let agent = named(&list, "agents", "facturas");
    assert_eq!(agent["description"], json!(spanish));
    assert_eq!(agent["contract"]["inputs"][0]["name"], json!("archivo"));
    let contract = &named(&list, "agents", "dto-style")["contract"];
    assert_eq!(contract["output"]["format"], json!("pass-fail"));
    assert_eq!(contract["steps"].as_array().unwrap().len(), 2);
}

#[test]
fn new_overwrites_nothing_and_suggests_a_name_that_loads() {
    let world = World::with(&[(".claude/skills/soup/SKILL.md", &definition("soup", ""))]);
    has(
        &world.gremio(&["new", "skill", "soup"]).exited(2).err,
        &[".claude/skills/soup/SKILL.md exists"],
    );
    has(&world.gremio(&["new", "skill", "Año Nuevo"]).exited(2).err, &["as in `ano-nuevo`"]);
    world.gremio(&["new", "agent", "../out"]).exited(2);
    world.gremio(&["new", "skill", "soup", "--user"]).succeeded();
    assert!(world.has("~/.agents/skills/soup/SKILL.md") && !world.has(".agents"));
}

#[test]
fn new_warns_of_what_check_would_find_and_of_what_it_shadows() {
    let world = World::new();
    world.skill("~/soup", "Cooks soup", "Stir.");
    let warns = |arguments: &[&str]| world.gremio(&[&["new"], arguments].concat()).succeeded().err;
    has(&warns(&["skill", "uno", "-d", "Cosas de pedidos."]), &["description-no-when"]);
    has(&warns(&["skill", "soup"]), &["shadows ~/.agents/skills/soup/SKILL.md"]);
    lacks(&warns(&["agent", "dos"]), &["warning"]);
    lacks(&world.gremio(&["why", "build"]).out, &["shadows"]);
    has(&warns(&["agent", "build"]), &["the built-in agent `build`"]);
    has(&world.gremio(&["why", "build"]).out, &["shadows  the built-in `build`"]);
}

#[test]
fn a_converted_skill_keeps_the_answer_that_it_states() {
    let convert = |body: &str| {
        let world = World::new();
        world.skill("audit", "Audita las dependencias. Usar cuando pidan una auditoría.", body);
        world.gremio(&["convert", "audit"]).succeeded();
        (world.read(".agents/agents/audit/AGENT.md"), problems(&world))
    };
    let (text, problems) =
        convert("1. Ejecuta `mvn verify`.\n2. Devuelve solo un resumen con PASS o FAIL.");
    assert!(
        text.ends_with("verify`.\n\n## Salida\n\nDevuelve solo un resumen con PASS o FAIL.\n"),
        "{text}"
    );
    assert_eq!(problems, json!([]));
    for (body, part) in [
        (
            "Lee el pom. Por último, responde con una tabla.",
            "Lee el pom.\n\n## Salida\n\nPor último, responde",
        ),
        (
            "1. Lee.\n2. Devuelve esto:\n```\nnombre\n```",
            "## Salida\n\nDevuelve esto:\n```\nnombre\n```",
        ),
        (
            "1. Responde con el total.\n2. Cierra.",
            "2. Cierra.\n\n## Salida\n\nResponde con el total.",
        ),
        ("- Devuelve Optional si puede faltar.", "## Salida\n\nLa ruta"),
        ("1. Corrige los fallos.\n2. Devuelve solo PASS o FAIL.", "mode: subagent\n---"),
    ] {
        has(&convert(body).0, &[part]);
    }
    lacks(&convert("1. Lee.\n\n## Qué devuelves\n\nEl total.").0, &["Salida"]);
}

#[test]
fn headings_may_be_questions() {
    let world = World::new();
    for (name, [inputs, process, output]) in [
        ("es", ["¿Qué recibes?", "Cómo trabajas", "Qué devuelves"]),
        ("en", ["What you're given", "How to work", "What to hand back"]),
    ] {
        let body =
            format!("## {inputs}\n- `file`: x\n## {process}\n- Look.\n## {output}\nPASS or FAIL.");
        world.write(
            &format!(".agents/agents/{name}.md"),
            definition(name, "mode: subagent") + &body,
        );
        let list = world.list();
        let contract = &named(&list, "agents", name)["contract"];
        assert_eq!(
            json!([contract["inputs"][0]["name"], contract["steps"], contract["output"]["format"]]),
            json!(["file", ["Look."], "pass-fail"])
        );
    }
    lacks(&problems(&world).to_string(), &["agent-missing-section"]);
}

#[test]
fn a_skill_becomes_an_agent_with_its_files_and_its_limits() {
    let skill = "---\ndescription: \"Writes tests. Use when: a class has none\"\n\
        arguments: [class]\nallowed-tools: Bash\ndisallowed-tools: WebFetch\n\
        disable-model-invocation: true\n---\n# Tests\n\n1. Read $class on !`date`.\n\
        2. Run ${CLAUDE_SKILL_DIR}/run.sh.\n";
    let world = World::with(&[
        (".claude/skills/tests/SKILL.md", skill),
        (".claude/skills/tests/run.sh", "true"),
    ]);
    let preview = world.gremio(&["convert", "tests", "--dry-run"]).succeeded().out;
    assert!(!world.has(".agents"));
    let run = world.gremio(&["convert", "tests"]).succeeded();
    has(
        &run.err,
        &["`allowed-tools` no longer applies", "`date` is no longer run", "export --to claude"],
    );
    assert_eq!(world.read(".agents/agents/tests/AGENT.md"), preview);
    insta::assert_snapshot!(preview);
    assert!(world.has(".agents/agents/tests/run.sh") && !world.has(".claude/skills/tests"));
    let list = world.list();
    let agent = named(&list, "agents", "tests");
    assert_eq!(names(&list, "skills").len(), 0);
    assert_eq!(agent["model_invocable"], json!(false));
    assert_eq!(agent["contract"]["inputs"][0]["name"], json!("class"));
    assert!(!world.run(&["--agent", "tests", "class: A"], []).tools(0).contains(&"webfetch"));
}

#[test]
fn an_agent_becomes_a_skill_and_says_what_it_loses() {
    let agent = "\u{feff}---\r\ndescription: Reglas JPA. Usar al escribir una entidad.\r\n\
        mode: subagent\r\npermission:\r\n  edit: deny\r\n---\r\nEl dinero es BigDecimal.\r\n";
    let world = World::with(&[(".opencode/agents/jpa.md", agent)]);
    has(
        &world.gremio(&["convert", ".opencode/agents/jpa.md"]).succeeded().err,
        &["`permission` no longer applies"],
    );
    assert_eq!(problems(&world), json!([]));
    assert_eq!(names(&world.list(), "skills"), ["jpa"]);
    assert_eq!(names(&world.list(), "agents").len(), 0);
    has(&world.run(&["@jpa"], []).last(), &["<skill name=\"jpa\">\nEl dinero es BigDecimal."]);
}

#[test]
fn convert_refuses_what_it_could_harm() {
    let world = World::with(&[
        (".agents/skills/both/SKILL.md", &definition("both", "")),
        (".agents/agents/both.md", &definition("both", "")),
        ("shared/SKILL.md", &definition("linked", "")),
    ]);
    world.link(".agents/skills/linked", "../../shared");
    let refusals = [
        (&["both"][..], "add --to"),
        (&["both", "--to", "agent"], "is taken by"),
        (&["linked"], "is a link"),
        (&["explore"], "file of its own"),
        (&["bath"], "did you mean `both`"),
    ];
    for (arguments, cause) in refusals {
        has(&world.gremio(&[&["convert"], arguments].concat()).exited(2).err, &[cause]);
    }
    assert_eq!(names(&world.list(), "skills"), ["both", "linked"]);
}
