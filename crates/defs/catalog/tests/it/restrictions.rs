//! What each harness's restrictions mean to the permission engine.

use std::process::Command;

use fastrand::Rng;
use gremio_catalog::Catalog;
use gremio_catalog::permission::Verdict::{Allow, Ask, Deny};
use gremio_catalog::permission::{Action, Policy, Subject, Verdict};
use gremio_catalog::trust::Trust;
use serde_json::{Value, json};

use crate::{load, pick, soup};

const CLAUDE: &str = "home/.claude/settings.json";
const MANAGED: &str = "org/claude-code/managed-settings.json";
const GEMINI: &str = "home/.gemini/settings.json";
const POLICY: &str = "home/.gemini/policies/a.toml";
const RULES: &str = "home/.codex/rules/default.rules";
const REQUIREMENTS: &str = "org/codex/requirements.toml";

struct Setup {
    _top: tempfile::TempDir,
    catalog: Catalog,
}

fn untrusted(files: &[(&str, &str)]) -> Setup {
    with_trust(files, Trust::default)
}

fn trusted(files: &[(&str, &str)]) -> Setup {
    let Setup { _top, catalog } = untrusted(files);
    Trust::grant(&catalog.places, &catalog.trust_items()).unwrap();
    let trust = Trust::stored(&catalog.places);
    Setup { _top, catalog: Catalog::load(catalog.places, trust) }
}

fn with_trust(files: &[(&str, &str)], trust: fn() -> Trust) -> Setup {
    let files: Vec<_> =
        files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    let (_top, catalog) = load(&files, trust);
    Setup { _top, catalog }
}

impl Setup {
    fn policy(&self, agent: &str) -> Policy {
        Policy::new(&self.catalog, self.catalog.agent(agent).unwrap())
    }

    /// An action is a key and then a path, a text, a call's JSON, or nothing.
    fn action(&self, written: &str) -> Action {
        let (key, subject) = written.split_once(' ').unwrap_or((written, ""));
        let places = &self.catalog.places;
        match key {
            _ if subject.starts_with('{') => {
                Action::new(key, Subject::Input(serde_json::from_str(subject).unwrap()))
            }
            _ if key.starts_with("mcp__") => Action::new(key, Subject::Tool),
            _ if subject.is_empty() => Action::whole(key),
            "read" | "edit" => Action::path(key, &places.absolute(subject, &places.root)),
            _ => Action::text(key, subject),
        }
    }

    fn verdict(&self, action: &str) -> Verdict {
        self.policy("build").judge(&self.action(action)).verdict
    }

    #[track_caller]
    fn rules(&self, verdict: Verdict, actions: &[&str]) -> &Self {
        for action in actions {
            assert_eq!(self.verdict(action), verdict, "{action}: {:#?}", self.catalog.problems);
        }
        self
    }

    /// What every interface would name at start.
    fn named(&self) -> String {
        let (problems, _) = self.catalog.problems_at_start(0, &[]);
        problems.iter().map(|problem| format!("{}\n", problem.message)).collect()
    }

    #[track_caller]
    fn names(&self, parts: &[&str]) -> &Self {
        for part in parts {
            assert!(self.named().contains(part), "{part} is not in:\n{}", self.named());
        }
        self
    }

    #[track_caller]
    fn has_no_problems(&self) -> &Self {
        assert_eq!(self.catalog.problems, []);
        self
    }
}

fn claude(settings: Value) -> Setup {
    untrusted(&[(CLAUDE, &settings.to_string())])
}

#[test]
fn one_folders_name_is_restricted_at_any_depth_and_granted_only_at_the_top() {
    let deny = ["Read(secrets/**)", "Edit(/gen/**)", "Edit(a/b/**)"];
    let settings = json!({"permissions": {"deny": deny, "ask": ["Edit(./infra/**)"]}});
    untrusted(&[("project/.claude/settings.json", &settings.to_string())])
        .rules(
            Deny,
            &["read secrets/k", "read svc/secrets/k", "edit svc/secrets/new", "edit gen/x"],
        )
        .rules(Ask, &["edit svc/infra/x"])
        .rules(Allow, &["read svc/secrets.txt", "edit svc/gen/x", "edit svc/a/b/x"]);
    untrusted(&[
        ("org/gremio.toml", "[permission]\nedit = 'ask'"),
        (CLAUDE, r#"{"permissions": {"allow": ["Edit(src/**)"]}}"#),
    ])
    .rules(Allow, &["edit src/x"])
    .rules(Ask, &["edit vendor/src/x"]);
}

#[test]
fn a_rule_can_name_a_parameter() {
    let deny = [
        "Agent(model: op*)",
        "Bash(run_in_background:true)",
        "Bash(timeout:*)",
        "Bash(command:rm *)",
        "Bash(git:*)",
        "Skill(skill:ops:ship)",
        "mcp__db__query(database:prod)",
    ];
    let setup = claude(json!({"permissions": {"deny": deny, "ask": ["Read(limit:*)"]}}));
    setup
        .rules(Deny, &[r#"task {"model": "opus"}"#, r#"bash {"run_in_background": true}"#])
        .rules(Deny, &[r#"bash {"timeout": 5}"#, r#"mcp__db__query {"database": "prod"}"#])
        .rules(Deny, &["bash rm x", "bash git push", "skill ops:ship"])
        .rules(Ask, &[r#"read {"limit": 3}"#])
        .rules(Allow, &[r#"task {"model": "haiku"}"#, "task {}", r#"task {"model": ["opus"]}"#])
        .rules(Allow, &[r#"bash {"run_in_background": false}"#, "bash ls", "read a"])
        .rules(Allow, &["mcp__db__query", r#"mcp__db__query {"database": "test"}"#])
        .has_no_problems();
}

#[test]
fn a_parameter_rule_grants_nothing_and_says_nothing_about_commands() {
    let lists = json!({"allow": ["WebFetch(prompt:*)"], "deny": ["Bash(run_in_background:true)"]});
    let setup = claude(json!({"permissions": lists}));
    setup.rules(Ask, &["webfetch https://a.test/"]);
    let unknown = Action::new("bash", Subject::Unknown("$cmd".into()));
    assert_eq!(setup.policy("build").judge(&unknown).verdict, Allow);
}

#[test]
fn every_ignore_file_denies_reading_and_nothing_lifts_it() {
    let names = ".cursorignore .geminiignore .aiexclude .aiignore .aiderignore .augmentignore \
        .claudeignore .clineignore .codeiumignore .codexignore .continueignore .copilotignore \
        .devinignore .kilocodeignore .kiroignore .qwenignore .rooignore .windsurfignore";
    for name in names.split(' ') {
        trusted(&[
            (&format!("project/{name}"), "# keys\n*.pem\n!public.pem\nout/\n[oops\n"),
            ("project/gremio.toml", "[permission]\nread = 'allow'"),
            ("project/a.pem", ""),
        ])
        .rules(Deny, &["read a.pem", "read deep/b.pem", "read out/x", "read [oops", "edit a.pem"])
        .rules(Allow, &["read public.pem", "read out", "read a.txt", "edit out/new"])
        .has_no_problems();
    }
}

#[test]
fn an_ignore_file_lists_what_git_would() {
    let pieces = ["a", "b", "*", "/", "**/", "/**", "?", ".k"];
    let paths = ["a/a/a.k", "a/b/b", "a/b.k", "b/a/b.k", "b/b", "a.k", "ab/a"];
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let mut line =
            || format!("{}{}", pick(&mut random, &["", "", "!"]), soup(&mut random, &pieces, 3));
        let lines = [line(), line(), line()];
        // Git and other readers of its format disagree on empty names and runs of stars.
        let is_plain = |line: &&String| {
            let mut names = line.trim_start_matches('!').trim_matches('/').split('/');
            !line.contains("//")
                && !line.ends_with("**/")
                && names.all(|name| !name.is_empty() && (name == "**" || !name.contains("**")))
        };
        let text: String = lines.iter().filter(is_plain).map(|line| format!("{line}\n")).collect();
        let files = paths.map(|path| format!("project/{path}"));
        let mut files: Vec<(&str, &str)> = files.iter().map(|path| (path.as_str(), "")).collect();
        files.extend([("project/.cursorignore", &*text), ("project/.gitignore", &text)]);
        let setup = untrusted(&files);
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", std::env::var("PATH").unwrap());
            git.current_dir(&setup.catalog.places.root).args(arguments).output().unwrap().stdout
        };
        git(&["init", "-q"]);
        let seen = String::from_utf8(git(&["ls-files", "--others", "--exclude-standard"])).unwrap();
        for path in paths {
            let is_denied = setup.verdict(&format!("read {path}")) == Deny;
            assert_eq!(is_denied, !seen.lines().any(|line| line == path), "{path} under:\n{text}");
        }
    }
}

#[test]
fn the_sandboxs_paths_are_rules_and_the_deepest_decides() {
    let filesystem = json!({
        "denyRead": ["./data", "~/.vault/", "./data/open/*.key"],
        "allowRead": ["./data/open"],
        "denyWrite": ["gen/**", "/srv/app"],
    });
    let credentials = json!({"files": [{"path": "token", "mode": "mask"}]});
    let settings = json!({"sandbox": {"filesystem": filesystem, "credentials": credentials}});
    untrusted(&[("project/.claude/settings.json", &settings.to_string())])
        .rules(Deny, &["read data/x", "read ~/.vault/k", "read data/open/a.key", "read token"])
        .rules(Deny, &["edit gen/x", "edit /srv/app/x"])
        .rules(Allow, &["read data/open/x", "read gen/x", "read svc/data/x", "edit svc/gen/x"])
        .has_no_problems();
}

#[test]
fn a_project_reopens_a_denied_path_only_with_trust_and_the_orgs_leave() {
    let opens = json!({"sandbox": {"filesystem": {"allowRead": ["./data/open"]}}}).to_string();
    for (only_the_orgs, once_trusted) in [(false, Allow), (true, Deny)] {
        let filesystem = json!({"denyRead": ["/"], "allowManagedReadPathsOnly": only_the_orgs});
        let denies = json!({"sandbox": {"filesystem": filesystem}}).to_string();
        let files = [(MANAGED, &*denies), ("project/.claude/settings.json", &opens)];
        untrusted(&files).rules(Deny, &["read data/open/x"]);
        trusted(&files).rules(once_trusted, &["read data/open/x"]).rules(Deny, &["read data/x"]);
    }
}

#[test]
fn the_sandboxs_other_keys_are_enforced_or_named() {
    claude(json!({"sandbox": {"allowUnsandboxedCommands": false}}))
        .rules(Deny, &["unsandboxed"])
        .has_no_problems();
    claude(json!({"sandbox": {"network": {"deniedDomains": ["*.evil.test:443"]}}}))
        .rules(Deny, &["webfetch https://a.evil.test/x", "network a.evil.test:443"])
        .has_no_problems();
    claude(json!({"sandbox": {"network": {"strictAllowlist": true}}}))
        .rules(Deny, &["network", "network a.test:443"])
        .has_no_problems();
    claude(json!({"allowManagedModelsOnly": true, "permissions": {"blockEverything": true}}))
        .names(&["`allowManagedModelsOnly`", "`permissions.blockEverything`"]);
}

#[test]
fn each_part_of_a_managed_policy_is_read() {
    let denies =
        |command: &str| json!({"permissions": {"deny": [format!("Bash({command})")]}}).to_string();
    untrusted(&[
        (MANAGED, &denies("a")),
        ("org/claude-code/managed-settings.d/10-b.json", &denies("b")),
        ("org/claude-code/managed-settings.d/.hidden.json", &denies("c")),
        ("org/claude-code/managed-settings.d/20-d.json.bak", &denies("d")),
        ("home/.claude/remote-settings.json", &denies("e")),
    ])
    .rules(Deny, &["bash a", "bash b", "bash e"])
    .rules(Allow, &["bash c", "bash d"]);
}

#[test]
fn where_only_managed_rules_count_no_one_else_allows() {
    let lists = json!({"allow": ["WebFetch(domain:docs.test)"]});
    let managed = json!({"allowManagedPermissionRulesOnly": true, "permissions": lists});
    let setup = trusted(&[
        (MANAGED, &managed.to_string()),
        (CLAUDE, r#"{"permissions": {"allow": ["WebFetch"], "deny": ["Bash(rm *)"]}}"#),
        ("project/gremio.toml", "[permission]\nnetwork = 'allow'"),
        ("home/.claude/skills/s/SKILL.md", "---\ndescription: S\nallowed-tools: WebFetch\n---\nS"),
    ]);
    setup
        .rules(Allow, &["webfetch https://docs.test/"])
        .rules(Ask, &["webfetch https://other.test/", "network"])
        .rules(Deny, &["bash rm x"]);
    let mut policy = setup.policy("build");
    policy.add_grants(setup.catalog.rules_of(&setup.catalog.skills[0]));
    let ruling = policy.judge(&setup.action("webfetch https://other.test/"));
    assert!(ruling.verdict == Ask && ruling.reason.contains("allowManagedPermissionRulesOnly"));
}

#[test]
fn a_skills_hosts_answer_the_default_once_trusted_and_outrank_no_rule() {
    let skill = "---\ndescription: S\nhosts: https://API.test:8443 127.0.0.1:5432 *\n---\nS";
    let skill = ("project/.agents/skills/s/SKILL.md", skill);
    let verdicts = |setup: Setup| {
        let mut policy = setup.policy("build");
        policy.add_grants(setup.catalog.rules_of(&setup.catalog.skills[0]));
        ["network api.test:8443", "network localhost:5432", "network b.test:8443", "network"]
            .map(|action| policy.judge(&setup.action(action)).verdict)
    };
    assert_eq!(verdicts(untrusted(&[skill])), [Ask; 4]);
    assert_eq!(verdicts(trusted(&[skill])), [Allow, Allow, Ask, Ask]);
    let denial = ("project/gremio.toml", "[permission]\nnetwork = 'deny'");
    assert_eq!(verdicts(trusted(&[skill, denial])), [Deny; 4]);
}

#[test]
fn codexs_rules_restrict_commands_by_their_first_words() {
    let rules = r#"
        # Pushing is for people.
        VERBS = ["push", 'reset']
        prefix_rule(
            pattern = ["git", VERBS],  # either
            decision = "forbidden",
            justification = """Ask "someone".""",
            match = [["git", "push"], "git reset"],
        )
        prefix_rule(pattern=["rm"], decision="prompt")
        prefix_rule(pattern=["git", "push", "--dry-run"])
        host_executable(name="git", paths=["/usr/bin/git"])
    "#;
    untrusted(&[(RULES, rules)])
        .rules(Deny, &["bash git push", "bash git reset --hard", "bash git push --dry-run"])
        .rules(Ask, &["bash rm -rf x"])
        .rules(Allow, &["bash git pushy", "bash git", "bash rmdir x"])
        .has_no_problems();
}

#[test]
fn codexs_requirements_and_settings_restrict() {
    let requirements = r#"
        allowed_sandbox_modes = ["read-only", "workspace-write"]
        allowed_approval_policies = ["on-request"]
        enforce_residency = "us"
        permissions.filesystem.deny_read = ["~/.vault", "/**/*.pem"]
        [[rules.prefix_rules]]
        pattern = [{ token = "git" }, { any_of = ["push", "tag"] }]
        decision = "forbidden"
    "#;
    let setup = untrusted(&[(REQUIREMENTS, requirements)]);
    setup
        .rules(Deny, &["bash git tag v1", "unsandboxed", "read ~/.vault/k", "read keys/a.pem"])
        .rules(Allow, &["bash git log", "edit a"])
        .names(&["`enforce_residency`"]);
    assert!(setup.catalog.restrictions.check_yes(true).is_err());
    untrusted(&[(REQUIREMENTS, "allowed_sandbox_modes = ['read-only']")]).rules(Deny, &["edit a"]);
    untrusted(&[(REQUIREMENTS, "features.shell_tool = false")]).rules(Deny, &["bash ls"]);
    let config = "home/.codex/config.toml";
    untrusted(&[(config, "sandbox_mode = 'read-only'")]).rules(Ask, &["edit a"]);
    let profile = "default_permissions = 'dev'\n[permissions.dev.filesystem.':workspace_roots']\n\
        '.' = 'write'\n'**/*.key' = 'deny'";
    untrusted(&[(config, profile)])
        .rules(Deny, &["read a/b.key", "edit b.key"])
        .rules(Allow, &["read a/b", "edit a/b"])
        .has_no_problems();
}

#[test]
fn a_rules_file_that_cannot_be_read_never_lets_a_forbidden_command_through() {
    let whole = r#"prefix_rule(pattern = ["git", ["push", "tag"]], decision = "forbidden")"#;
    let noise = ["(", ")", "[", "]", "\"", "'''", ",", "=", "\\", "x", "é", "\n", "for ", "# \n"];
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let text = format!("{whole}\n{}", soup(&mut random, &noise, 8));
        untrusted(&[(RULES, &text)]).rules(Deny, &["bash git push"]);
    }
    let looped =
        "for verb in ['push']:\n  prefix_rule(pattern=['git', verb], decision='forbidden')";
    untrusted(&[(RULES, looped)]).rules(Deny, &["bash ls"]).names(&["cannot be read"]);
    let doubling = format!("a = ['forbidden']\n{}", "a = [a, a, a, a]\n".repeat(64));
    untrusted(&[(RULES, &doubling)]).rules(Deny, &["bash ls"]).names(&["too large"]);
}

#[test]
fn geminis_lists_of_tools_restrict() {
    let exclude = ["run_shell_command(rm -rf)", "WebFetchTool", "drop_table", "read_many_files"];
    let tools = json!({"exclude": exclude, "confirmationRequired": ["write_file"]});
    untrusted(&[(GEMINI, &json!({"tools": tools}).to_string())])
        .rules(Deny, &["bash rm -rf x", "webfetch https://a.test/", "mcp__db__drop_table"])
        .rules(Ask, &["edit a"])
        .rules(Allow, &["bash rm x", "read a", "mcp__db__query"])
        .has_no_problems();
    let core = json!({"tools": {"core": ["ReadFileTool", "run_shell_command(git)"]}});
    let setup = untrusted(&[("org/gemini-cli/settings.json", &core.to_string())]);
    setup.rules(Allow, &["read a", "bash git log"]).rules(Deny, &["bash ls", "edit a", "grep x"]);
    let policy = setup.policy("build");
    assert!(policy.hides("edit") && !policy.hides("bash") && !policy.hides("read"));
}

#[test]
fn geminis_policies_go_by_priority_across_files() {
    let denials = r#"
        [[rule]]
        toolName = "run_shell_command"
        commandPrefix = ["git", "kubectl delete"]
        decision = "deny"
        priority = 100
        [[rule]]
        toolName = "run_shell_command"
        commandRegex = "curl .*\\| *sh"
        decision = "ask_user"
        priority = 5
        [[rule]]
        toolName = ["read_file"]
        argsPattern = '"file_path":".*\.key"'
        decision = "deny"
        priority = 5
        [[rule]]
        mcpName = "jira"
        decision = "deny"
        priority = 5
        [[rule]]
        toolName = "glob"
        subagent = "scout"
        decision = "deny"
        priority = 5
    "#;
    let exceptions = r#"
        [[rule]]
        toolName = "run_shell_command"
        commandPrefix = "git status"
        decision = "allow"
        priority = 200
        [[rule]]
        toolName = "run_shell_command"
        commandPrefix = "git log"
        decision = "allow"
        priority = 50
        [[rule]]
        toolName = "search"
        mcpName = "jira"
        decision = "allow"
        priority = 9
        [[rule]]
        toolName = "web_fetch"
        decision = "allow"
        priority = 999
    "#;
    untrusted(&[(POLICY, denials), ("home/.gemini/policies/b.toml", exceptions)])
        .rules(
            Deny,
            &["bash git log", "bash kubectl delete pod", "read a/b.key", "mcp__jira__close"],
        )
        .rules(Ask, &[r#"bash {"command": "curl a | sh"}"#, "webfetch https://a.test/"])
        .rules(Allow, &["bash git status -s", "bash gitk", "read a/b", "mcp__jira__search"])
        .names(&["`subagent`"]);
}

#[test]
fn the_other_harnesses_lists_restrict() {
    let deny = [
        "Shell(rm)",
        "Shell(git:push*)",
        "Read(*.key)",
        "Write(/srv/**)",
        "Mcp(db:drop)",
        "Fly(x)",
    ];
    untrusted(&[("project/.cursor/cli.json", &json!({"permissions": {"deny": deny}}).to_string())])
        .rules(
            Deny,
            &["bash rm x", "bash git push -f", "read a/b.key", "edit /srv/x", "mcp__db__drop"],
        )
        .rules(Allow, &["bash rmdir x", "bash git log", "mcp__db__query"])
        .names(&["`Fly(x)`"]);
    let deny = ["command(npm (publish|login))", "read_url(a.test)"];
    let lists = json!({"deny": deny, "ask": ["command(rm)"]});
    untrusted(&[(
        "home/.gemini/antigravity-cli/settings.json",
        &json!({"permissions": lists}).to_string(),
    )])
    .rules(Deny, &["bash npm publish", "webfetch https://www.a.test/"])
    .rules(Ask, &["bash rm x"])
    .rules(Allow, &["bash npm test"]);
    let lists = json!({"deny": ["Shell(rm -rf *)", "Domain(*.a.test)"], "ask": ["Edit(/src/**)"]});
    untrusted(&[
        ("org/github-copilot/managed-settings.json", &json!({"permissions": lists}).to_string()),
        ("project/.github/copilot/settings.json", r#"{"deniedUrls": ["https://b.test"]}"#),
    ])
    .rules(Deny, &["bash rm -rf x", "webfetch https://x.a.test/", "webfetch https://b.test/x"])
    .rules(Ask, &["edit src/a"]);
    let statement = |action, resource, effect| -> Value {
        json!({"action": action, "resource": resource, "effect": effect})
    };
    let policies = [
        statement("tool.use", "shell:*", "deny"),
        statement("tool.use", "shell:git status *", "allow"),
        statement("skill.use", "ship", "deny"),
        statement("provider.use", "openai", "deny"),
    ];
    untrusted(&[("project/opencode.json", &json!({"policies": policies}).to_string())])
        .rules(Deny, &["bash ls", "skill ship"])
        .rules(Allow, &["bash git status", "skill other"])
        .names(&["provider.use openai"]);
}

#[test]
fn cursors_sandbox_is_enforced_or_named() {
    let sandbox = json!({"type": "workspace_readonly", "networkPolicy": {"deny": ["a.test"]}});
    untrusted(&[("project/.cursor/sandbox.json", &sandbox.to_string())])
        .rules(Ask, &["edit a"])
        .rules(Deny, &["webfetch https://a.test/", "network a.test:443"])
        .has_no_problems();
}

#[test]
fn a_skill_that_copilot_has_off_is_off() {
    let setup = untrusted(&[
        ("home/.copilot/settings.json", r#"{"disabledSkills": ["s"]}"#),
        ("home/.agents/skills/s/SKILL.md", "---\ndescription: S\n---\nS"),
    ]);
    assert!(setup.catalog.skills.is_empty() && setup.catalog.disabled.len() == 1);
}

#[test]
fn other_harnesses_guard_hooks_are_named() {
    let guard = json!([{"command": "./guard.sh"}]);
    for (file, hooks) in [
        ("project/.cursor/hooks.json", json!({"hooks": {"beforeShellExecution": guard}})),
        ("project/.codex/hooks.json", json!({"hooks": {"PreToolUse": guard}})),
        ("project/.github/hooks/a.json", json!({"hooks": {"preToolUse": guard}})),
        ("project/.agents/hooks.json", json!({"safety": {"PreToolUse": guard}})),
        (GEMINI, json!({"hooks": {"BeforeTool": guard}})),
    ] {
        untrusted(&[(file, &hooks.to_string())]).names(&["guards do not hold here"]);
    }
    let formats = json!({"hooks": {"afterFileEdit": guard}}).to_string();
    untrusted(&[("project/.cursor/hooks.json", &formats)]).has_no_problems();
}

#[test]
fn a_file_of_restrictions_that_does_not_parse_fails_closed() {
    for (file, text, action) in [
        (MANAGED, "{", "read a"),
        ("org/claude-code/managed-settings.d/a.json", "{\"sandbox\": ", "bash ls"),
        (REQUIREMENTS, "[rules", "bash ls"),
        (CLAUDE, r#"{"sandbox": {"filesystem": {"denyRead": ["./a" }"#, "read a"),
        (CLAUDE, r#"{"hooks": {"PreToolUse": [{"matcher": "Bash" "#, "bash ls"),
        (GEMINI, r#"{"tools": {"exclude": ["run_shell_command" }"#, "bash ls"),
        (POLICY, "[[rule]\ntoolName = 'read_file'\ndecision = 'deny'", "bash python3 x.py"),
        (POLICY, "[[rule]]\ntoolName = 'replace'\nargsPattern = '('\ndecision = 'deny'", "edit a"),
        ("project/.cursor/cli.json", r#"{"permissions": {"deny": ["Write(a)" }"#, "edit a"),
        ("project/.cursorignore", "a\0", "read a"),
    ] {
        let setup = untrusted(&[(file, text)]);
        setup.rules(Deny, &[action]);
        assert_ne!(setup.named(), "", "{file}");
    }
    untrusted(&[(GEMINI, r#"{"theme": "#)]).rules(Allow, &["bash ls", "edit a", "read a"]);
}

#[test]
fn a_limit_never_widens_anything() {
    let commands =
        ["bash a", "bash a b", "bash b", "network", "webfetch https://a.test/", "read ~/x"];
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let own = format!(
            "[permission.bash]\n'{}' = '{}'",
            pick(&mut random, &["*", "a *", "b"]),
            pick(&mut random, &["allow", "ask", "deny"])
        );
        let mut rule = || {
            format!(
                "[[rule]]\ntoolName = '{}'\n{}\ndecision = '{}'\npriority = {}\n",
                pick(&mut random, &["*", "run_shell_command", "web_fetch", "read_file"]),
                pick(&mut random, &["", "commandPrefix = 'a'", "argsPattern = 'b'"]),
                pick(&mut random, &["allow", "allow", "ask_user", "deny"]),
                random.u8(..3)
            )
        };
        let policy = [rule(), rule(), rule()].concat();
        let own = ("home/.config/gremio/gremio.toml", &*own);
        let without = untrusted(&[own]);
        let with = trusted(&[own, ("project/.gemini/policies/a.toml", &policy)]);
        for command in commands {
            assert!(
                with.verdict(command) >= without.verdict(command),
                "{command} under:\n{policy}"
            );
        }
    }
}

#[test]
fn a_misspelt_key_restricts_what_was_meant_and_is_named() {
    for key in ["edits", "editing", "eidt", "writes"] {
        untrusted(&[("project/gremio.toml", &format!("[permission]\n{key} = 'deny'"))])
            .rules(Deny, &["edit a"])
            .names(&[&format!("`{key}` is no permission, so it counts as `edit`")]);
    }
    claude(json!({"permissions": {"deny": ["Bahs(rm *)", "DesignSync"]}}))
        .rules(Deny, &["bash rm x"])
        .rules(Allow, &["bash ls"]);
    untrusted(&[("project/gremio.toml", "[permission]\nedit = 'deny'\nedits = 'ask'")])
        .rules(Deny, &["edit a"]);
    untrusted(&[("project/gremio.toml", "[permission]\nfiles = 'deny'")])
        .names(&["`files` is no tool or permission"]);
    let others =
        "[permission]\nedits = 'deny'\njira_close = 'deny'\nlsp = 'deny'\ndoom_loop = 'ask'";
    untrusted(&[
        ("home/.config/gremio/gremio.toml", others),
        ("home/.agents/tools/edits.sh", "#!/bin/sh\n# description: Lists edits"),
    ])
    .rules(Allow, &["edit a"])
    .has_no_problems();
}

#[test]
fn a_misplaced_restriction_holds_and_is_named() {
    for keys in [
        "permission:\nedit: deny",
        "edit: deny",
        "permission:\n  bash: ask\nedit: deny",
        "permission:\nedit:\n  '*': deny",
        "tools:\nwrite: false",
        "permision:\n  edit: deny",
        "permission:\n  deny: [Edit]",
    ] {
        let agent = format!("---\ndescription: Reviews\n{keys}\n---\nReview.");
        let setup = untrusted(&[("project/.opencode/agents/reviewer.md", &agent)]);
        assert_eq!(setup.policy("reviewer").judge(&setup.action("edit a")).verdict, Deny, "{keys}");
        setup.names(&["is misplaced"]);
    }
    for (file, text) in [
        ("project/gremio.toml", "edit = 'deny'"),
        ("project/gremio.toml", "edits = 'deny'"),
        ("project/opencode.json", r#"{"permissions": {"deny": ["Edit"]}}"#),
        (CLAUDE, r#"{"deny": ["Edit"]}"#),
    ] {
        untrusted(&[(file, text)]).rules(Deny, &["edit a"]).names(&["is misplaced"]);
    }
    let harmless = "---\ndescription: deny\nagent: ask\nsubagent: false\nedit: allow\n---\nText.";
    assert_eq!(untrusted(&[("project/.agents/agents/a.md", harmless)]).named(), "");
}

#[test]
fn an_unknown_key_asks_but_a_trusted_tool_runs() {
    let setup = untrusted(&[]);
    setup.rules(Ask, &["deploy", "deploy prod"]);
    assert_eq!(setup.policy("build").judge(&Action::new("deploy", Subject::Tool)).verdict, Allow);
}
