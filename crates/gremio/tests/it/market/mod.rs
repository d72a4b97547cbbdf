//! The marketplace, with real git repositories and a web server on loopback.

mod access;
mod fork;
mod journey;
mod lock;
mod peers;
mod preview;
mod publish;
mod safety;
mod search;
mod site;
mod sources;
mod update;

use std::path::{Path, PathBuf};

use crate::world::*;

const LOCK: &str = ".agents/gremio-lock.json";

/// The text of a skill or an agent in which `check` finds no fault.
fn sound(name: &str, more_keys: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Handles {name}. Use when {name} comes up.\n{more_keys}\n\
         ---\n\n{body}\n"
    )
}

fn plain(name: &str) -> String {
    sound(name, "", &format!("Body of {name}."))
}

/// A committed repository with these files.
fn repository(files: &[(&str, &str)]) -> World {
    let world = World::with(files);
    world.commit();
    world
}

fn two_skills() -> World {
    repository(&[
        ("skills/alpha/SKILL.md", &plain("alpha")),
        ("skills/beta/SKILL.md", &plain("beta")),
    ])
}

/// Serves a folder as any static host would.
fn serve(folder: PathBuf) -> Server {
    Server::with(move |request| {
        let path = folder.join(request.target.split('?').next().unwrap().trim_start_matches('/'));
        let path = if path.is_dir() { path.join("index.html") } else { path };
        let kind = match path.extension().and_then(|extension| extension.to_str()) {
            Some("html") => "text/html",
            Some("css") => "text/css",
            Some("js") => "text/javascript",
            _ => "application/octet-stream",
        };
        std::fs::read(&path)
            .map_or(Response::new(404, "text/plain", ""), |bytes| Response::new(200, kind, bytes))
    })
}

fn in_tests(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(path).display().to_string()
}

impl World {
    /// The world's project, as a git URL.
    fn git_url(&self) -> String {
        format!("file://{}", self.text_path(""))
    }

    /// Makes an empty marketplace beside the project, and returns its URL.
    fn hub(&self) -> String {
        self.git(&["init", "-q", "--bare", "-b", "trunk", "../hub.git"]);
        format!("file://{}", self.text_path("../hub.git"))
    }

    fn in_hub(&self, object: &str) -> String {
        self.git(&["-C", "../hub.git", "show", object])
    }

    fn sign_as(&self, name: &str) {
        self.write(
            "~/.gitconfig",
            format!("[user]\nname = {name}\nemail = {name}@example.invalid\n"),
        );
    }

    /// Runs gremio with `--yes`, and asserts that it succeeds.
    #[track_caller]
    fn agreed(&self, arguments: &[&str]) -> Run {
        self.gremio(&[arguments, &["--yes"]].concat()).succeeded()
    }

    fn lock(&self) -> Value {
        serde_json::from_str(&self.read(LOCK)).unwrap()
    }

    /// The names in `.agents/skills`.
    fn installed(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(".agents/skills")).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        has(&self.read(path), &[old]);
        self.write(path, self.read(path).replace(old, new));
    }

    fn delete(&self, path: &str) {
        std::fs::remove_dir_all(self.path(path)).unwrap();
    }

    /// Runs a shell command in the project's folder, and returns its output.
    #[track_caller]
    fn sh(&self, line: &str) -> String {
        Run::of(self.program("sh").args(["-ec", line]).output().unwrap()).succeeded().out
    }
}
