//! Secret variables and credential stores, and the ways to pass one to a command.

use super::*;

const TOKEN: &str = "made-up-token-0123";
/// A command that prints the token reversed, so that masking cannot be what keeps it out of a
/// result.
const PRINT_TOKEN: &str = "printenv DEPLOY_TOKEN | rev";
const REVERSED: &str = "3210-nekot-pu-edam";

fn with_token() -> World {
    let mut world = World::new();
    world.set("DEPLOY_TOKEN", TOKEN);
    world
}

#[test]
fn secret_variables_are_withheld_and_the_model_is_told_their_names() {
    for sandbox in ["bubblewrap", "landlock", "none"] {
        let mut world = with_token();
        world.set("GREMIO_SANDBOX", sandbox);
        world.set("GITHUB_TOKEN", "first-value");
        world.set("AWS_SECRET_ACCESS_KEY", "second-value");
        world.set("DATABASE_URL", "postgres://app:third-value@db/shop");
        world.set("AWS_REGION", "eu-south-2");
        let result = world.result(&["--yes"], bash("env"));
        let (output, note) = result.split_once("[withheld from commands: ").unwrap();
        let names = ["AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "DEPLOY_TOKEN", "GITHUB_TOKEN"];
        has(output, &["AWS_REGION=eu-south-2"]);
        lacks(output, &names);
        has(note, &names);
    }
}

#[test]
fn the_first_command_that_fails_names_them_too() {
    let results = with_token().results(&[], [bash("true"), bash("false"), bash("exit 2")]);
    let named: Vec<bool> = results.iter().map(|result| result.contains("DEPLOY_TOKEN")).collect();
    assert_eq!(named, [false, true, false]);
}

#[test]
fn an_approval_passes_one_variable_to_one_command() {
    let mut world = with_token();
    world.set("OTHER_TOKEN", "other-token-4567");
    let asking = || [bash("echo $DEPLOY_TOKEN | rev"), bash_with("DEPLOY_TOKEN", PRINT_TOKEN)];
    for refusal in world.results(&[], asking()) {
        has(&refusal, &["Permission refused", "credential `DEPLOY_TOKEN`"]);
    }
    let more = [bash(PRINT_TOKEN), bash_with("DEPLOY_TOKEN", "env")];
    let results = world.results(&["--yes"], asking().into_iter().chain(more));
    has(&results[0], &[REVERSED]);
    has(&results[1], &[REVERSED]);
    lacks(&results[2], &[REVERSED]);
    has(&results[3], &["DEPLOY_TOKEN=[redacted:DEPLOY_TOKEN]"]);
    lacks(&results[3], &["OTHER_TOKEN="]);
    lacks(&world.result(&[], bash("echo '$DEPLOY_TOKEN' DEPLOY_TOKEN")), &["Permission"]);
}

#[test]
fn a_rule_passes_a_variable_once_it_is_trusted_and_a_denial_holds() {
    let world = with_token();
    world.write("gremio.toml", "permission.credential.DEPLOY_TOKEN = 'allow'");
    lacks(&world.result(&[], bash(PRINT_TOKEN)), &[REVERSED]);
    has(&world.result(&["--trust"], bash(PRINT_TOKEN)), &[REVERSED]);
    world.run(&["--trust", "--until", "printenv DEPLOY_TOKEN", "go"], []).succeeded();

    world.write("gremio.toml", "permission.'*' = 'allow'");
    lacks(&world.result(&["--trust"], bash(PRINT_TOKEN)), &[REVERSED]);
    world.write("gremio.toml", "permission.credential = 'deny'");
    has(&world.result(&["--yes"], bash_with("DEPLOY_TOKEN", PRINT_TOKEN)), &["Permission denied"]);
}

#[test]
fn a_custom_tool_asks_for_the_variables_that_it_names() {
    let mut world = with_token();
    world.set("OTHER_TOKEN", "other-token-4567");
    world.write(".agents/tools/deploy.sh", format!("# description: Deploys\n{PRINT_TOKEN}; env"));
    let deploy = || call("deploy", json!({}));
    has(&world.result(&["--trust"], deploy()), &["Permission refused", "`DEPLOY_TOKEN`"]);
    let result = world.result(&["--trust", "--yes"], deploy());
    has(&result, &[REVERSED]);
    lacks(&result, &["OTHER_TOKEN"]);
}

const STORES: [(&str, &str); 8] = [
    ("~/.ssh/id_rsa", "ssh-mark"),
    ("~/.ssh/config", "config-mark"),
    ("~/.aws/credentials", "aws-mark"),
    ("~/.config/gh/hosts.yml", "forge-mark"),
    ("~/.npmrc", "//registry.npmjs.org/:_authToken=npm-mark"),
    ("~/.mozilla/firefox/a/logins.json", "browser-mark"),
    ("~/.codex/auth.json", "harness-mark"),
    ("~/.m2/settings.xml", "<settings>open-mark</settings>"),
];
const SWEEP: &str = "home=~; grep -rhso '[a-z]*-mark' \"$home\" | sort";

#[test]
fn the_kernel_hides_credential_stores_until_one_is_asked_for() {
    for world in backends(&STORES) {
        let results = world.results(
            &["--yes"],
            [
                bash(SWEEP),
                bash_with("aws", SWEEP),
                bash(&format!("test -z \"$(cat ~/.ssh/config)\" || {SWEEP}")),
                bash("f=~/.ssh/id_rsa; cat \"$f\""),
            ],
        );
        assert_eq!(results[..3], ["open-mark", "aws-mark\nopen-mark", "config-mark\nopen-mark"]);
        has(&results[3], &["[withheld from commands: ssh."]);
        has(&world.result(&[], bash_with("aws", SWEEP)), &["refused", "credential `aws`"]);
    }
}

#[test]
fn allowing_other_places_does_not_allow_their_credentials() {
    let world = World::with(&STORES);
    world.write(USER_SETTINGS, "permission.external_directory = 'allow'");
    let search = call("grep", json!({"pattern": "-mark", "path": "~"}));
    let results = world.results(&[], [read("~/.ssh/id_rsa"), bash("cat ~/.ssh/id_rsa"), search]);
    has(&results[0], &["Permission refused", "credential `ssh`"]);
    has(&results[1], &["Permission refused", "credential `ssh`"]);
    lacks(&results.concat(), &["ssh-mark", "aws-mark", "forge-mark"]);
}

#[test]
fn git_push_gets_the_ssh_key_by_one_approval_that_names_it() {
    for mut world in backends(&STORES) {
        // This script stands in for `ssh`: it needs the key, and runs the remote command on this
        // machine.
        let ssh = "grep -q ssh-mark ~/.ssh/id_rsa || exit 255\nfor last; do :; done\n\
            exec sh -c \"$last\"";
        world.write("ssh.sh", ssh);
        world.set("GIT_SSH_COMMAND", &format!("sh {}", world.text_path("ssh.sh")));
        world.set("GIT_SSH_VARIANT", "simple");
        world.commit();
        world.git(&["init", "-q", "--bare", "remote.git"]);
        let address = format!("git@forge.invalid:{}", world.text_path("remote.git"));
        world.git(&["remote", "add", "origin", &address]);

        let run = world.run(&["--yes", "--json", "go"], [bash("git push origin main")]).succeeded();
        let asked = events_of(&run, "approval_asked");
        assert_eq!(asked.len(), 1, "{}", run.out);
        has(asked[0]["reason"].as_str().unwrap(), &["credential `ssh`"]);
        lacks(asked[0]["reason"].as_str().unwrap(), &["github", "aws"]);
        has(&world.git(&["-C", "remote.git", "branch"]), &["main"]);

        world.write(USER_SETTINGS, "permission.bash.'git push *' = 'allow'");
        has(&world.result(&[], bash("git push origin main:other")), &["new branch"]);
    }
}

#[test]
fn an_install_asks_for_the_token_only_of_a_private_registry() {
    let world = World::with(&STORES);
    lacks(&world.result(&[], bash("npm install")), &["credential"]);
    has(&world.result(&[], bash("npm publish")), &["Permission refused", "credential `npm`"]);
    world.append("~/.npmrc", "\n@shop:registry=https://npm.invalid/\n");
    has(&world.result(&[], bash("npm install")), &["Permission refused", "credential `npm`"]);
}
