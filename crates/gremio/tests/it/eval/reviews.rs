//! Scoring a reviewer agent, and the example shop's own suites.

use super::*;

fn tienda() -> World {
    let world = World::new();
    let example = fixture("../../../../examples/tienda");
    assert!(world.program("cp").arg("-R").arg(example).arg("shop").status().unwrap().success());
    world
}

/// A model that reports the lines that hold any of `signs`, each with `reach` lines before it.
fn reviewer(signs: &'static [&str], reach: usize) -> Server {
    model(move |seen| {
        let file = seen.all.split("archivo: ").last().unwrap().split_whitespace().next().unwrap();
        let Some(page) = seen.results.first() else { return read(file) };
        let lines = (1usize..)
            .zip(page.lines())
            .filter(|(_, line)| signs.iter().any(|sign| line.contains(sign)));
        let findings: String = lines
            .map(|(at, _)| format!("\n{file}:{}-{at}:mal", at.saturating_sub(reach).max(1)))
            .collect();
        say(&if findings.is_empty() { "PASS".into() } else { format!("FAIL{findings}") })
    })
}

#[test]
fn a_reviewer_is_scored_on_verdicts_and_on_lines() {
    let world = tienda();
    let scores = |server: Server, exit| {
        let run = world.eval(&server, &["shop", "--only", "reviews", "--json"]).exited(exit);
        let reviews = &run.json()["suites"][0]["variants"][0]["reviews"];
        ["verdicts_right", "faults_found", "findings_right"].map(|key| reviews[key].as_f64())
    };
    let right = &["Cliente cliente", "List<Producto>", "double "];
    assert_eq!(scores(reviewer(right, 1), 0), [Some(1.0); 3]);
    // A finding that spans the whole file gets no credit.
    assert_eq!(scores(reviewer(right, 100), 1), [Some(1.0), Some(0.0), Some(0.0)]);
    assert_eq!(scores(reviewer(&["package "], 0), 1), [Some(0.5), Some(0.0), Some(0.0)]);
    assert_eq!(scores(reviewer(&[], 0), 1), [Some(0.5), Some(0.0), None]);
}

#[test]
fn the_shops_four_controller_rules_each_catch_their_own_breach() {
    let world = tienda();
    let template = world.read("shop/.opencode/skills/controladores-rest/plantilla.java.txt");
    let good = template
        .replace("{Entidad}", "Cliente")
        .replace("{entidades}", "clientes")
        .replace("{entidad}", "cliente");
    let breaches = [
        ("", "", [true; 4]),
        ("(\"/api/v1/clientes\")", "(\"/api/cliente\")", [false, true, true, true]),
        ("@Valid @RequestBody", "@RequestBody", [true, false, true, true]),
        ("public ClienteDto buscar", "public Cliente buscar", [true, false, true, true]),
        ("private final", "@Autowired private", [true, true, false, true]),
        ("ResponseEntity.created(", "ResponseEntity.ok(", [true, true, true, false]),
    ];
    for (old, new, expected) in breaches {
        let code = good.replacen(old, new, 1);
        let file = "src/main/java/com/example/tienda/cliente/ClienteController.java";
        let server =
            model(
                move |seen| {
                    if seen.results.is_empty() { write(file, &code) } else { say("Hecho.") }
                },
            );
        let flags = [
            "shop",
            "--only",
            "tasks",
            "--case",
            "cliente",
            "--compare",
            "none",
            "--out",
            "../out",
        ];
        world.eval(&server, &flags).exited(i32::from(!old.is_empty()));
        let grading = world.stored("controladores-rest/eval-cliente/with_skill/grading.json");
        assert_eq!(
            [0, 1, 2, 3].map(|at| grading["assertion_results"][at]["passed"] == true),
            expected,
            "{new}"
        );
    }
}

#[test]
fn the_shops_triggers_keep_up_with_their_baselines() {
    let world = tienda();
    let run = world.gremio(&["eval", "--offline", "shop", "--json"]).succeeded();
    assert_eq!(run.json()["suites"].as_array().unwrap().len(), 3);
    // A model is held to the usual threshold, and not to the matcher's.
    let flags = ["shop/.opencode/skills/servicios", "--runs", "1"];
    has(&world.eval(&model(|_| say("No.")), &flags).exited(1).out, &["threshold of 80%"]);
}
