//! A project of random definitions, with text that is syntax in some format.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};
use serde_json::json;

const WORDS: [&str; 22] = [
    "plain",
    "a: b",
    "# no",
    "\"q\"",
    "it's",
    "\\n",
    "---",
    "\n---\n",
    "'''",
    "\"\"\"",
    "ñandú 🦀",
    "true",
    "007",
    "[x]",
    "{y}",
    "*z",
    "&a",
    "|",
    "\u{2028}",
    "\u{85}",
    "\t",
    "\nmode: all\n",
];
const PLACEHOLDERS: [&str; 9] =
    ["$ARGUMENTS", "$1", "$1 and $2", "$0", "$ARGUMENTS[1]", "{{args}}", "!`git log`", "$5.00", ""];
const SKILLS: [&str; 8] =
    [".agents", ".claude", ".opencode", ".codex", ".cursor", ".gemini", ".github", ".agent"];
const COMMANDS: [&str; 7] = [
    ".agents/commands/N.md",
    ".claude/commands/N.md",
    ".opencode/commands/N.md",
    ".cursor/commands/N.md",
    ".gemini/commands/N.toml",
    ".github/prompts/N.prompt.md",
    ".agents/workflows/N.md",
];
const AGENTS: [(&str, &str); 16] = [
    (".agents/agents/N/AGENT.md", ""),
    (".agents/agents/N.md", "tools: [view_file, grep_search]"),
    (".claude/agents/N.md", "tools: Read, Grep, mcp__db__query"),
    (".claude/agents/N.md", "tools: Read, Edit, Bash(git diff:*)"),
    (".claude/agents/N.md", "disallowedTools: Write, WebFetch"),
    (".claude/agents/N.md", "disallowedTools: Read(./secrets/**), Bash(rm:*), mcp__db"),
    (".claude/agents/N.md", "permissionMode: plan"),
    (".opencode/agents/N.md", "permission: {edit: deny, bash: ask}"),
    (".opencode/agents/N.md", "permission: {bash: {'*': deny, 'git *': allow}}"),
    (".opencode/agents/N.md", "permission: {'*': deny, read: allow}"),
    (".opencode/agents/N.md", "tools: {bash: false, task: false}"),
    (".cursor/agents/N.md", "readonly: true"),
    (".gemini/agents/N.md", "tools: [read_file, run_shell_command]"),
    (".github/agents/N.agent.md", "tools: [read, edit]"),
    (".github/agents/N.agent.md", "tools: []"),
    (".codex/agents/N.toml", "sandbox_mode = 'read-only'"),
];
const RULES: [(&str, &str); 7] = [
    (".claude/rules/N.md", "paths: ['src/**/*.{ts,tsx}', '*.rs']"),
    (".claude/rules/N.md", ""),
    (".cursor/rules/N.mdc", "globs: *.py\nalwaysApply: false"),
    (".cursor/rules/N.mdc", "alwaysApply: true"),
    (".github/instructions/N.instructions.md", "applyTo: '**/*.java'"),
    (".agents/rules/N.md", "trigger: always_on"),
    (".agents/rules/N.md", "trigger: glob\nglobs: '*.go'"),
];

pub struct Project {
    _folder: tempfile::TempDir,
    pub places: Places,
    pub sources: Vec<PathBuf>,
}

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn prose(rng: &mut Rng) -> String {
    let words: Vec<&str> = (0..3).map(|_| pick(rng, &WORDS)).collect();
    format!("Text {} end", words.join(" "))
}

fn quoted(text: &str) -> String {
    json!(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{85}', "\\u0085")
}

impl Project {
    pub fn random(rng: &mut Rng) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("project/.git")).unwrap();
        let home = folder.path().join("home");
        let root = folder.path().join("project");
        let places = Places::new(Default::default(), &home, &root);
        let mut project = Self { _folder: folder, places, sources: Vec::new() };
        for number in 0..2 {
            let path = format!("{}/skills/N/SKILL.md", pick(rng, &SKILLS));
            let keys = ["", "disable-model-invocation: true", "argument-hint: a b"];
            let keys = pick(rng, &keys);
            let end = pick(rng, &PLACEHOLDERS);
            project.define(rng, &format!("skill{number}"), (&path, keys), end);
            let path = pick(rng, &COMMANDS);
            let end = pick(rng, &PLACEHOLDERS);
            project.define(rng, &format!("command{number}"), (path, ""), end);
            let agent = pick(rng, &AGENTS);
            let rule = pick(rng, &RULES);
            project.define(rng, &format!("agent{number}"), agent, "");
            project.define(rng, &format!("rule{number}"), rule, "");
        }
        project.add_app(rng);
        project
    }

    /// Describes one app, in the settings of one of four harnesses.
    fn add_app(&mut self, rng: &mut Rng) {
        let word = pick(rng, &WORDS);
        let (path, key, app) = match rng.usize(..4) {
            0 => {
                let app = json!({"command": "db", "args": [word], "env": {"A": "${A}"}});
                (".mcp.json", "mcpServers", app)
            }
            1 => {
                let headers = json!({"Authorization": "Bearer ${env:T}"});
                let app = json!({"url": "https://example.invalid", "headers": headers});
                (".cursor/mcp.json", "mcpServers", app)
            }
            2 => {
                let app = json!({"command": "db", "args": ["$DSN", word]});
                (".gemini/settings.json", "mcpServers", app)
            }
            _ => {
                let app = json!({"command": ["db", word], "environment": {"A": "x{env:B}"}});
                (".opencode/opencode.json", "mcp", app)
            }
        };
        self.write(path, &json!({key: {"db": app}}).to_string());
    }

    /// Writes a definition whose body ends in `end`. The `N` in `path` stands for its name.
    fn define(&mut self, rng: &mut Rng, name: &str, (path, keys): (&str, &str), end: &str) {
        let about = quoted(&prose(rng));
        let body = format!("{} of {name} {end}", prose(rng));
        let text = match path.strip_suffix(".toml") {
            Some(stem) => {
                let key = if stem.contains("agents") { "developer_instructions" } else { "prompt" };
                format!("name = '{name}'\ndescription = {about}\n{keys}\n{key} = {}", quoted(&body))
            }
            None if name.starts_with("command") => {
                format!("---\ndescription: {about}\n---\n{body}")
            }
            None => format!("---\nname: {name}\ndescription: {about}\n{keys}\n---\n{body}"),
        };
        self.write(&path.replace("/N", &format!("/{name}")), &text);
    }

    fn write(&mut self, path: &str, text: &str) {
        let path = self.places.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        self.sources.push(path);
    }

    pub fn load(&self) -> Catalog {
        Catalog::load(self.places.clone(), Trust::everything())
    }
}
