use crate::fixture::{BOTH, Fixture};

pub const CARGO_TEST: &str = "cargo test --offline --lib 2>&1 | grep '1 passed'";
pub const JAVA_BUILD: &str = "mvn -o -q -Dmaven.repo.local=$HOME/.m2/repository validate; \
                              javac -d target/classes Main.java; java -cp target/classes Main";

pub fn cargo_project(fixture: &Fixture) {
    fixture.write("Cargo.toml", "[package]\nname = \"tiny\"\nedition = \"2021\"\n");
    fixture.write(
        "src/lib.rs",
        "#[test] fn binds() { std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); }",
    );
}

pub fn java_project(fixture: &Fixture) {
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>\
               <artifactId>a</artifactId><version>1</version></project>";
    fixture.write("pom.xml", pom);
    let main = "class Main { public static void main(String[] a) throws Exception {\
                java.io.File.createTempFile(\"temp\", null); } }";
    fixture.write("Main.java", main);
}

#[test]
fn cargo_test() {
    for fixture in BOTH.map(Fixture::new) {
        cargo_project(&fixture);
        fixture.allows(CARGO_TEST);
        fixture.allows("touch ~/.cargo/registry/f ~/.cargo/git/f");
        fixture.refuses("mkdir ~/.cargo/bin");
        fixture.refuses("touch ~/.cargo/config.toml");
    }
}

#[test]
fn npm_test() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.write("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
        let test = "const s = require('http').createServer((_, r) => r.end('passed'));\n\
                    s.listen(0, '127.0.0.1', async () => {\n\
                    const reply = await fetch(`http://127.0.0.1:${s.address().port}`);\n\
                    console.log(await reply.text()); process.exit(); });";
        fixture.write("test.js", test);
        assert!(fixture.allows("npm --offline test; touch ~/.npm/f").contains("passed"));
    }
}

#[test]
fn maven_and_java() {
    for fixture in BOTH.map(Fixture::new) {
        java_project(&fixture);
        fixture.allows(&format!("{JAVA_BUILD}; touch ~/.m2/repository/f"));
        fixture.refuses("touch ~/.m2/settings.xml");
    }
}

#[test]
fn no_cache_is_made_for_a_tool_that_is_not_in_use() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.allows("true");
        assert_eq!(fixture.host("ls -A ~"), ".gitconfig\n");
    }
}
