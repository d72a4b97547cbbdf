//! `gremio eval`, against models that act on what they are shown.

mod authoring;
mod comparisons;
mod harness;
mod isolation;
mod projects;
mod reports;
mod reviews;
mod running;
mod suites;
mod tasks;
mod triggers;

use std::process::Command;

use crate::world::*;

const SKILL: &str = ".agents/skills/greeting";
const RULE: &str = "Always greet with BUENAS.";

/// Makes a world with a skill that says how to greet, and with `suite` in the skill's
/// `evals/{file}`.
fn world(file: &str, suite: Value) -> World {
    let world = World::with(&[("README.md", "A project.\n")]);
    world.skill("greeting", "Writes greetings. Use when asked to greet someone.", RULE);
    world.write(&format!("{SKILL}/evals/{file}"), format!("{suite:#}"));
    world
}

/// Makes a world with `count` cases that each want the skill's greeting in `out.txt`.
fn greetings(count: usize) -> World {
    let case = |id| {
        json!({
            "id": id,
            "prompt": format!("greet guest {id}"),
            "checks": [{"file": "out.txt", "contains": "BUENAS"}],
        })
    };
    world("evals.json", json!({"evals": (1..=count).map(case).collect::<Vec<_>>()}))
}

/// One request, as a scripted model looks at it.
struct Seen {
    all: String,
    /// The last user message.
    asked: String,
    results: Vec<String>,
}

impl Seen {
    fn has(&self, text: &str) -> bool {
        self.all.contains(text)
    }
}

fn model(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Server {
    Server::with(move |received| {
        let request = received.json();
        let asked = texts(&request, Some("user")).pop().unwrap_or_default();
        answer(&Seen {
            all: texts(&request, None).join("\n"),
            asked,
            results: texts(&request, Some("tool")),
        })
    })
}

/// Plays a model that loads the skill if it is offered, and then greets as it is told to, or else
/// with "hello".
fn greet(seen: &Seen) -> Response {
    let word = seen.all.split("Always greet with ").nth(1).and_then(|rest| rest.split('.').next());
    if seen.has("out.txt") {
        say("Greeted.")
    } else if word.is_none() && seen.has("- greeting:") && seen.results.is_empty() {
        load("greeting")
    } else {
        write("out.txt", word.unwrap_or("hello"))
    }
}

impl World {
    fn eval_command(&self, server: &Server, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.arg("eval").args(arguments);
        command
            .env("GREMIO_MODEL", "openai-compatible/mock")
            .env("GREMIO_BASE_URL", server.url() + "/v1");
        command
    }

    fn eval(&self, server: &Server, arguments: &[&str]) -> Run {
        Run::of(self.eval_command(server, arguments).output().unwrap()).seen_by(server)
    }

    /// The first suite's report, from a run with one variant that wrote to `../out`.
    fn score(&self, server: &Server, exit: i32) -> Value {
        let run =
            self.eval(server, &["--json", "--compare", "none", "--out", "../out"]).exited(exit);
        run.json()["suites"][0].clone()
    }

    fn stored(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(&format!("../out/{path}"))).unwrap()
    }

    /// Whether each check of a case's trial passed.
    fn rulings(&self, case: &str) -> Vec<bool> {
        let grading = self.stored(&format!("greeting/eval-{case}/with_skill/grading.json"));
        grading["assertion_results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result["passed"] == true)
            .collect()
    }
}

/// Each variant's name, with the numbers of its trials that passed and that failed.
fn counts(suite: &Value) -> Vec<(&str, u64, u64)> {
    let variants = suite["variants"].as_array().unwrap().iter();
    variants
        .map(|variant| {
            (
                variant["name"].as_str().unwrap(),
                variant["passed"].as_u64().unwrap(),
                variant["failed"].as_u64().unwrap(),
            )
        })
        .collect()
}
