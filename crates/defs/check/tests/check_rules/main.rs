//! Each rule on files that should and should not trip it, and the properties of repairs.
#![allow(clippy::unwrap_used)]

mod pages;
mod repairs;
mod rules;

use std::fs;
use std::path::PathBuf;

use gremio_catalog::Places;
use gremio_check::{Options, Report};

const SKILL: &str = ".agents/skills/orders/SKILL.md";
const AGENT: &str = ".opencode/agents/orders.md";
const DESCRIPTION: &str = "Rules for the orders. Use when changing an order.";

/// A scratch project, with a home directory and an org folder beside it.
struct Project {
    top: tempfile::TempDir,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { top: tempfile::tempdir().unwrap() };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.top.path().join("project").join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn check(&self, options: &Options) -> Report {
        let org = ("GREMIO_ORG_DIR".into(), self.top.path().join("org").display().to_string());
        let places = Places::new([org].into(), &self.top.path().join("home"), &self.path(""));
        gremio_check::check(&places, &[], options).unwrap()
    }

    fn codes(&self) -> Vec<&'static str> {
        self.check(&Options::default()).problems.iter().map(|problem| problem.code).collect()
    }
}

fn skill(description: &str, body: &str) -> String {
    format!("---\nname: orders\ndescription: {description}\n---\n{body}\n")
}
