//! The example shop, as its README uses it.

use crate::world::*;

const JAVA: &str = "src/main/java/com/example/tienda";

fn world() -> World {
    let world = World::new();
    let example = fixture("../../../../examples/tienda/.");
    assert!(world.program("cp").arg("-R").arg(example).arg(".").status().unwrap().success());
    world.commit();
    world
}

#[test]
fn the_main_job_loads_a_skill_edits_runs_and_answers() {
    let world = world();
    let file = format!("{JAVA}/cliente/ClienteController.java");
    let template = ".opencode/skills/controladores-rest/plantilla.java.txt";
    let fill = format!(
        "sed -i 's/{{Entidad}}/Cliente/g; s/{{entidades}}/clientes/g; \
         s/{{entidad}}/cliente/g' {file} && grep -c Cliente {file}"
    );
    let script = [
        load("controladores-rest"),
        read(template),
        write(&file, &world.read(template)),
        bash(&fill),
        say("Creado."),
    ];
    let run = world.run(&["crea el controlador de Cliente"], script).succeeded();
    has(
        &run.shown(0),
        &["- controladores-rest: Reglas", "- repositorios-jpa:", "- servicios:", "Spring Boot 3"],
    );
    lacks(&run.shown(0), &["ResponseEntity.created"]);
    has(&run.shown(1), &["ResponseEntity.created", "plantilla.java.txt"]);
    has(
        &world.read(&file),
        &["package com.example.tienda.cliente;", "class ClienteController", "/api/v1/clientes"],
    );
    assert_eq!(run.out, "Creado.\n");
    lacks(&run.err, &["warning"]);
    run.assert_each_request_extends_the_last();
}

/// Reads the DTO, and reports the line of the tool's result that holds the entity.
fn reviewer(request: &Value) -> Response {
    let dto = format!("{JAVA}/pedido/PedidoDto.java");
    let Some(page) = texts(request, Some("tool")).pop() else { return read(&dto) };
    let line = page
        .lines()
        .find(|line| line.contains("Cliente cliente"))
        .unwrap()
        .split('\t')
        .next()
        .unwrap();
    say(&format!("FAIL\n{dto}:{line}-{line}:expone la entidad Cliente"))
}

#[test]
fn a_fail_carries_the_right_line() {
    let world = world();
    let done = world
        .run_with(
            &Server::with(|request| reviewer(&request.json())),
            &["--json", "--agent", "revisor-dtos", "revisa"],
        )
        .exited(1)
        .done();
    let finding = &done["findings"][0];
    let line = finding["start"].as_u64().unwrap() as usize;
    assert_eq!(line, 10);
    assert_eq!(
        world.read(finding["file"].as_str().unwrap()).lines().nth(line - 1),
        Some("    Cliente cliente,")
    );
}

#[test]
fn the_parent_gets_the_answer_but_not_the_file() {
    let server = Server::with(|received| {
        let request = received.json();
        if received.body.contains("Revisas los DTO") {
            reviewer(&request)
        } else if texts(&request, Some("tool")).is_empty() {
            task("revisor-dtos", "archivo: PedidoDto.java")
        } else {
            say("Hay un fallo.")
        }
    });
    let run = world().run_with(&server, &["revisa el DTO de pedidos"]).succeeded();
    has(&run.shown(2), &["public record PedidoDto"]);
    has(&run.last(), &["PedidoDto.java:10-10:expone"]);
    lacks(&run.last(), &["public record PedidoDto"]);
}

#[test]
fn the_test_writer_touches_only_tests_until_its_reviewer_passes() {
    let world = world();
    let test = "src/test/java/com/example/tienda/cliente/ClienteServiceTest.java";
    let script = [
        write(&format!("{JAVA}/cliente/Cliente.java"), ""),
        write(test, "class ClienteServiceTest {}"),
        say("Escrito."),
        say("PASS"),
    ];
    let run = world
        .run(&["@generar-tests clase: ClienteService", "--until", "revisor-tests"], script)
        .succeeded();
    has(&run.shown(2), &["NoEncontradoException", "Permission denied"]);
    has(&run.last(), &["Revisas los tests", test]);
    assert_eq!(world.git(&["status", "--porcelain", "-uall"]), format!("?? {test}\n"));
}
