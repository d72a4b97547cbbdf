//! Programs can read `.env` files, and their secrets are masked in all that is sent or stored.

use super::*;

const ENV: &str = "PORT=3000\nSTRIPE_KEY=\"made-up-stripe-1\"\nDB_PASSWORD=postgres\n\
                   DATABASE_URL=postgres://app:made-up-pass-2@db/shop\n";
const SHOWN: &str = "PORT=3000\nSTRIPE_KEY=\"[redacted:STRIPE_KEY]\"\n\
                     DB_PASSWORD=[redacted:DB_PASSWORD]\n\
                     DATABASE_URL=postgres://app:[redacted:DATABASE_URL.password]@db/shop\n";

#[test]
fn no_secret_is_sent_or_stored_however_it_is_printed() {
    let world = World::with(&[
        (".env", ENV),
        ("apps/api/.env.local", "SIGNING_SECRET='made-up-nested-3'"),
        ("compose.yml", "url: amqp://queue:made-up-url-4@broker"),
        ("AGENTS.md", "Logs are at https://ops:made-up-url-5@logs.invalid"),
    ]);
    let calls = [
        bash("find . -type f -not -path './.git/*' -not -name many.txt | xargs cat"),
        bash("f=apps/api/.env.local; . $f; echo \"signed with $SIGNING_SECRET\""),
        bash("f=.env; for n in $(seq 2000); do cat $f; done"),
        bash("f=.env; echo API_TOKEN=$(echo 6-wen-pu-edam | rev) >> $f; cut -d= -f2 $f"),
        read("compose.yml"),
        call("grep", json!({"pattern": "amqp", "path": "many.txt"})),
    ];
    world.write("many.txt", "amqp://queue:made-up-url-4@broker\n".repeat(2000));
    let run = world.run(&["--json", "my key is made-up-stripe-1"], calls).succeeded();
    let results = run.results();
    has(&results[0], &[SHOWN, "amqp://queue:[redacted:password]@broker"]);
    assert_eq!(results[1], "signed with [redacted:SIGNING_SECRET]");
    has(&results[2], &["all of it is in"]);
    has(&results[3], &["[redacted:API_TOKEN]"]);
    has(&results[5], &["all of it is in"]);
    lacks(&(json!(run.requests).to_string() + &run.out + &run.err), &["made-up-"]);
    run.assert_each_request_extends_the_last();

    // Undo keeps copies of the project's own files, which must be exact.
    let search = ["-rl", "--exclude-dir=undo", "made-up-", &world.text_path("~/")];
    assert_eq!(Run::of(world.program("grep").args(search).output().unwrap()).out, "");
    let again = world.run(&["--continue", "more"], []).succeeded();
    assert_eq!(again.last().matches("<instructions path").count(), 1);
}

#[test]
fn writing_back_what_was_read_keeps_the_secrets_in_the_file() {
    let world =
        World::with(&[(".env", ENV), ("compose.yml", "url: amqp://queue:made-up-4@broker\n")]);
    let run = world.run(
        &["--yes", "--json", "go"],
        [
            read(".env"),
            write(".env", &SHOWN.replace("3000", "4000")),
            edit(".env", "STRIPE_KEY=\"[redacted:STRIPE_KEY]\"", "PAY_KEY=[redacted:STRIPE_KEY]"),
            read("compose.yml"),
            write("compose.yml", "url: amqp://queue:[redacted:password]@other\n"),
        ],
    );
    let expected = ENV.replace("3000", "4000");
    let expected = expected.replace("STRIPE_KEY=\"made-up-stripe-1\"", "PAY_KEY=made-up-stripe-1");
    assert_eq!(world.read(".env"), expected, "{:?}", run.results());
    assert_eq!(world.read("compose.yml"), "url: amqp://queue:made-up-4@other\n");
    lacks(&(json!(run.requests).to_string() + &run.out), &["made-up-"]);
}

#[test]
fn neither_a_mask_nor_its_secret_goes_into_another_file() {
    let mut world = World::with(&[(".env", ENV), ("key.txt", "providers-key-123\n")]);
    world.set("OPENAI_API_KEY", "providers-key-123");
    let results = world.results(
        &["--yes"],
        [
            read("key.txt"),
            write("key.txt", "[redacted]\nmore\n"),
            write(".env.example", SHOWN),
            bash(&format!("cat > .env <<'END'\n{SHOWN}END")),
            write("notes.md", "A mask looks like [redacted:NAME] or [redacted]."),
        ],
    );
    has(&results[1], &["Nothing was written"]);
    has(&results[2], &["Nothing was written", "[redacted:STRIPE_KEY]"]);
    has(&results[3], &["Not run", "[redacted:STRIPE_KEY]"]);
    assert_eq!(world.read("key.txt"), "providers-key-123\n");
    assert_eq!(world.read(".env"), ENV);
    assert!(!world.has(".env.example") && world.has("notes.md"));
}

#[test]
fn a_command_can_use_a_url_that_the_user_typed_but_only_for_its_host() {
    let world = World::new();
    let calls = [
        bash("echo 'postgres://app:[redacted:password]@db/shop' > used"),
        bash("echo 'postgres://app:[redacted:password]@elsewhere/shop' > misused"),
    ];
    let run = world.run(&["--json", "query postgres://app:made-up-5@db/shop"], calls).succeeded();
    assert_eq!(world.read("used"), "postgres://app:made-up-5@db/shop\n");
    assert!(!world.has("misused"));
    lacks(&(json!(run.requests).to_string() + &run.out), &["made-up-"]);
}

#[test]
fn a_placeholder_that_was_copied_from_the_example_is_shown() {
    let text = "API_KEY=put-your-key-here\n";
    let world = World::with(&[(".env", text), (".env.example", text)]);
    assert_eq!(world.result(&[], bash("f=.env; cat $f")), text.trim());
}

#[test]
fn the_secrets_of_tools_own_settings_are_masked() {
    let world = World::with(&[
        (".npmrc", "registry=https://r.test/\n//r.test/:_authToken=planted-1\n"),
        ("app/.envrc", "export DB_PASSWORD=planted-2\n"),
    ]);
    world.git(&["config", "http.extraheader", "AUTHORIZATION: basic plantedX3plantedX3=="]);
    let calls = [read(".npmrc"), read("app/.envrc"), bash("git config -l")];
    let results = world.results(&[], calls).join("\n");
    has(&results, &["registry=https://r.test/", "DB_PASSWORD=[redacted", "basic [redacted"]);
    lacks(&results, &["planted"]);
}

#[test]
fn an_accented_secret_is_masked_in_output_of_several_encodings() {
    let world = World::new();
    world.write(".env", b"# Contrase\xf1a de producci\xf3n\nDB_PASSWORD=contrase\xf1a-planted\n");
    world.write("other", "años, añadir, señal, 東京\n".repeat(20));
    let result = world.result(&[], script(&world, "s", "cat other .env"));
    has(&result, &["DB_PASSWORD=[redacted"]);
    lacks(&result, &["planted"]);
}
