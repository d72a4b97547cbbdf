//! What each rule flags, and what it must leave alone.

use gremio_check::Options;

use crate::{AGENT, DESCRIPTION, Project, SKILL, skill};

const SECTIONS: &str =
    "## Inputs\n- `file`: the class\n## Process\n1. Read it.\n## Output\nThe path.";

/// Asserts the codes that a file gets, and that a byte order mark, CRLF and a key in capitals
/// change nothing.
#[track_caller]
fn finds(path: &str, text: &str, expected: &str) {
    let disguised = text.replace('\n', "\r\n").replace("description:", "Description:");
    let [plain, disguised] = [text, &format!("\u{feff}{disguised}")].map(|text| {
        let problems = Project::with(&[(path, text)]).check(&Options::default()).problems;
        problems
            .iter()
            .map(|problem| (problem.code, problem.line, problem.column))
            .collect::<Vec<_>>()
    });
    let codes: Vec<&str> = plain.iter().map(|(code, ..)| *code).collect();
    assert_eq!(codes.join(" "), expected, "{text}");
    assert_eq!(plain, disguised);
}

fn agent(description: &str, keys: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n{keys}\n---\n{body}\n")
}

#[test]
fn descriptions_say_what_and_when_in_two_languages() {
    for (description, expected) in [
        ("Cosas de pedidos.", "description-no-when"),
        ("Order stuff.", "description-no-when"),
        ("Gestión de pedidos.", "description-no-when"),
        ("Abre la clase, después…", "description-no-when description-procedure"),
        ("Abre la clase, después añade el método. Usar al crear rutas.", "description-procedure"),
        ("Open the class, then add the method. Use when adding routes.", "description-procedure"),
        (
            "Open the log, grep for errors, count them and write a summary. \
             Use when asked about logs.",
            "description-procedure",
        ),
        (
            "Abre el log, busca los errores y cuéntalos. Usar al mirar un log.",
            "description-procedure",
        ),
        ("Read, edit and write the sheets. Use when given a sheet.", ""),
        ("Explains what happens when the cache expires.", "description-no-when"),
        ("Explica qué pasa cuando caduca la caché.", "description-no-when"),
        ("Explains what happens when the cache expires. Use when it is cold.", ""),
        ("Runs the checks before a release.", ""),
        ("Use when needed.", "vague-description"),
        ("Usar cuando haga falta.", "vague-description"),
        ("Reglas de los pedidos. Úsala al crear un pedido.", ""),
        ("Revisa los pedidos, después de cambiar uno.", ""),
        ("Use when the user edits an order and then saves it.", ""),
        ("Coisas de pedidos.", ""),
        ("Règles des commandes, puis les factures.", ""),
        ("Regeln für Bestellungen und Rechnungen.", ""),
        ("注文の処理 with Spring", ""),
    ] {
        finds(SKILL, &skill(description, "Body"), expected);
    }
    finds(SKILL, &skill("Order stuff.\ndisable-model-invocation: true", "Body"), "");
}

#[test]
fn files_of_the_wrong_kind() {
    for (description, body) in [
        (
            "Experto en JPA. Usar al tocar entidades.",
            "Usa siempre `JpaRepository`.\nLas relaciones son LAZY.\nNunca uses consultas nativas.",
        ),
        (
            "Reglas de JPA. Usar al tocar entidades.",
            "- Los repositorios extienden JpaRepository.\n- Devuelve Optional si puede faltar.\n\
             - El dinero es BigDecimal.",
        ),
        (
            "JPA expert. Use when editing entities.",
            "You know JPA.\n- Always extend JpaRepository.\n- Never use eager fetching.",
        ),
    ] {
        finds(AGENT, &agent(description, "mode: subagent", body), "agent-should-be-skill");
        finds(AGENT, &agent(description, "mode: primary", body), "");
    }
    for body in [
        "Genera los tests de la clase, ejecútalos y corrígelos hasta que pasen.",
        "1. Write the tests for the class.\n2. Run them.\n\
         3. Fix them and repeat until they all pass.",
        "Ejecuta `mvn dependency:tree` en todos los módulos. \
         Lee todos los pom.xml del repositorio. Ejecuta `mvn verify` y repite hasta que pase. \
         Devuelve solo un resumen con PASS o FAIL.",
    ] {
        finds(SKILL, &skill(DESCRIPTION, body), "skill-should-be-agent");
        finds(SKILL, &skill(&format!("{DESCRIPTION}\ncontext: fork"), body), "");
    }
}

#[test]
fn agents() {
    let reviews = "Reviews the orders. Use after changing one.";
    let sub = "mode: subagent";
    let safe = "mode: subagent\npermission:\n  edit: deny";
    let verdict = SECTIONS.replace("The path.", "The first line is PASS or FAIL.");
    let opinion = SECTIONS.replace("The path.", "Say what you think of the code.");
    for (description, keys, body, expected) in [
        (DESCRIPTION, sub, SECTIONS, ""),
        (DESCRIPTION, "temperature: 0", SECTIONS, "missing-mode"),
        (DESCRIPTION, "mode: helper", SECTIONS, "invalid-value"),
        (DESCRIPTION, sub, "Read the class and think.", "agent-missing-section"),
        (
            DESCRIPTION,
            sub,
            "## Salida\nLa ruta.\n## Entradas\n- `a`: b\n## Proceso\n1. Lee.",
            "agent-section-order",
        ),
        (reviews, sub, &verdict, "reviewer-may-edit"),
        (reviews, safe, &verdict, ""),
        (
            reviews,
            safe,
            "## Qué recibes\nUna ruta.\n## Cómo trabajas\nLee.\n## Qué devuelves\nAPTO o NO APTO.",
            "",
        ),
        (
            reviews,
            safe,
            "## What you are given\nA path.\n## How to work\nRead.\n\
             ## What to hand back\nPASS or FAIL.",
            "",
        ),
        (reviews, "mode: subagent\ntools: Read, Grep", &verdict, ""),
        (reviews, safe, &opinion, "uncomparable-output"),
        (
            DESCRIPTION,
            "mode: subagent\ntools: Raed, WebSearch, mcp__db__query",
            SECTIONS,
            "unknown-tool",
        ),
        (
            DESCRIPTION,
            "mode: subagent\npermision:\n  edit: deny",
            SECTIONS,
            "misplaced-permission misspelled-key",
        ),
        (
            DESCRIPTION,
            "mode: subagent\npermission:\n  edit: never-ever",
            SECTIONS,
            "invalid-permission",
        ),
    ] {
        finds(AGENT, &agent(description, keys, body), expected);
    }
    finds(".opencode/agents/README.md", "# Our agents\n", "stray-agent");
    finds(".claude/agents/README.md", "# Our agents\n", "not-an-agent");
}

#[test]
fn bodies() {
    for (body, expected) in [
        ("See [the guide](guide.md#top).", "dead-link"),
        ("[a](https://h/x.md) [b](#top) `[c](x.md)` [d](SKILL.md) [e]({name}.md)", ""),
        ("Run `python scripts/sum.py`.", "missing-file"),
        ("Create `scripts/sum.py`, as in `lib/scripts/a.py`.", ""),
        ("awk '{print $1}'", "literal-argument"),
        ("It costs \\$1.", ""),
        ("a\u{200b}b", "invisible-character"),
        ("Hi\u{e0069}\u{e0067}", "hidden-text"),
        (
            "👩\u{200d}💻 می\u{200c}خواهم 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            "",
        ),
        (&"Orders have lines. ".repeat(2000), "large-body"),
        (&["gh", "p_", &"x".repeat(36)].concat(), ""),
        (&["gh", "p_", &"aB3dE6gH9jK2".repeat(3)].concat(), "secret"),
        (&["api_key = ", &"aB3dE6gH9jK2".repeat(3)].concat(), "secret"),
    ] {
        finds(SKILL, &skill(DESCRIPTION, body), expected);
    }
}

#[test]
fn passwords_are_told_from_placeholders() {
    let places = [
        "password: X",
        "DB_PASSWORD=\"X\"",
        "**Contraseña:** `X`.",
        "postgres://admin:X@db.internal/prod",
        "redis://:X@cache",
    ];
    let text = |values: &[&str]| {
        let lines = values.iter().flat_map(|value| places.map(|place| place.replace('X', value)));
        skill(DESCRIPTION, &lines.collect::<Vec<_>>().join("\n"))
    };
    let placeholders = [
        "password",
        "pass",
        "${DB_PASSWORD_V2}",
        "$DB2_PASS4_V5x",
        "<your-password-1>",
        "{{s3.k8s.pw2}}",
        "SecureP@ss123!",
        "testpass2024",
        "my-k8s-db-tls-v2",
        "oauth2ClientValueV2",
        "os.environ[DB2]",
        "/run/k8s/s3db1",
        "xxxxxxxxxxxxxxxx",
    ];
    finds(SKILL, &text(&placeholders), "");
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random: Vec<String> =
        (0..60).map(|_| (0..18).map(|_| rng.alphanumeric()).collect()).collect();
    random[0] = ["S3cr3t", "Passw0rd9"].concat();
    let is_found = |value: &&String| {
        let report = Project::with(&[(SKILL, &text(&[value]))]).check(&Options::default());
        report.problems.iter().map(|problem| problem.code).eq(["secret"; 5])
    };
    assert!(is_found(&&random[0]));
    let found = random.iter().filter(is_found).count();
    assert!(found >= 54, "{found}");
}

#[test]
fn the_specification() {
    let named = |name: &str| skill(DESCRIPTION, "Body").replace("name: orders", name);
    finds(SKILL, &named("license: MIT"), "missing-name");
    finds(SKILL, &named("name: Or--ders"), "invalid-name");
    finds(SKILL, &named("name: sales"), "name-mismatch");
    finds(SKILL, &skill(&DESCRIPTION.repeat(30), "Body"), "long-value");
    for (keys, expected) in [
        ("name: orders\nmetadata:\n  a: 1", None),
        ("name: orders\nversion: 1", Some("spec-key")),
        ("name: orders\nallowed-tools: [Read]", Some("spec-frontmatter")),
    ] {
        let project = Project::with(&[(SKILL, &named(keys))]);
        let strict = project.check(&Options { strict: true, ..Options::default() });
        assert_eq!(
            (strict.problems.first().map(|problem| problem.code), project.codes()),
            (expected, vec![])
        );
    }
}

#[test]
fn scripts_declare_what_they_import() {
    let python = "\"\"\"\nimport words\n\"\"\"\nimport os, yaml\nfrom PIL import Image\n\
        import helper\ntry:\n    import rich\nexcept ImportError:\n    pass\n";
    let node = "import fs from 'node:fs';\nimport {\n a\n} from '@scope/pkg/sub';\n\
        const b = require('./b');\n";
    let project = Project::with(&[(SKILL, &skill(DESCRIPTION, "Run `scripts/a.py`."))]);
    let write = |path: &str, text| project.write(&SKILL.replace("SKILL.md", path), text);
    write("scripts/a.py", python);
    write("scripts/helper.py", "");
    write("scripts/b.mjs", node);
    write("assets/t.py", "import flask");
    assert_eq!(project.codes(), ["undeclared-dependency"; 3]);
    write("requirements.txt", "PyYAML>=6\npillow\n");
    write("package.json", r#"{"dependencies": {"@scope/pkg": "^1"}}"#);
    assert_eq!(project.codes(), [""; 0]);
    write("scripts/helper.py", "# /// script\n");
    assert_eq!(project.codes(), ["script-header"]);
}

#[test]
fn descriptions_that_would_be_confused() {
    for (one, other, expected) in [
        (
            "Valida los pedidos y sus facturas. Usar al cambiar un pedido.",
            "Valida una factura o un pedido. Usar cuando cambia un pedido.",
            1,
        ),
        (
            "Validates invoices and refunds. Use when billing.",
            "Validate a refund or an invoice. Use when billing changes.",
            1,
        ),
        (
            "Escribe mensajes de commit. Usar cuando el usuario pida un commit.",
            "Redacta el mensaje del commit. Usar cuando el usuario pida hacer commit.",
            1,
        ),
        (
            "Deploys cloud networks, queues, buckets and databases with Terraform. \
             Use when provisioning.",
            "Deploys cloud networks, queues, buckets and databases with Bicep. \
             Use when provisioning.",
            0,
        ),
    ] {
        let other = skill(other, "Body").replace("name: orders", "name: sales");
        let project = Project::with(&[
            (SKILL, &skill(one, "Body")),
            (".claude/skills/sales/SKILL.md", &other),
        ]);
        assert_eq!(project.codes(), vec!["confusable"; expected], "{one}");
    }
}
