//! A marketplace's static site.

use super::*;

const HOSTILE: &str =
    "</script></title><img src=x onerror=alert(1)>\"'><script>alert(2)</script>{{ 7*7 }}";

/// Makes the world of an author whose `site` folder holds the marketplace's site.
pub(super) fn built() -> World {
    let body = format!(
        "# Heading\n\n{HOSTILE}\n\n[go](javascript:alert(3)) \
         ![pixel](https://example.invalid/p.png) <!-- hidden words -->"
    );
    let sly = format!(
        "---\nname: sly\ndescription: {0}\nlicense: {0}\nauthor: {0}\n---\n{body}\n",
        json!(HOSTILE)
    );
    let author = World::with(&[
        (".agents/skills/sly/SKILL.md", &sly),
        (".agents/skills/sly/<img src=x onerror=alert(4)>.sh", "echo\n"),
        (".agents/skills/sly/page.html", "<script>alert(5)</script>"),
        (".agents/skills/migraciones/SKILL.md", &sound("migraciones", "", "Migra.")),
        (".agents/agents/boss/AGENT.md", &sound("boss", "skills: [migraciones]", "Lead.")),
    ]);
    let hub = author.hub();
    for name in ["sly", "boss"] {
        _ = author.agreed(&["publish", name, "--to", &hub]);
    }
    author.gremio(&["market", "site", &hub, "--title", HOSTILE]).succeeded();
    author
}

#[test]
fn in_chromium_search_works_and_a_publishers_text_stays_text() {
    let author = built();
    let url = format!("{}/site", serve(author.path("")).url());
    let seen = Run::of(
        author.program("node").args([&in_tests("pages/market-site.js"), &url]).output().unwrap(),
    )
    .succeeded()
    .json();
    assert_eq!(
        seen["searches"],
        json!({
            "": ["boss", "migraciones", "sly"],
            "MIGRACIÓN": ["migraciones"],
            "handles boss": ["boss", "migraciones"],
            "zzz": [],
        })
    );
    assert_eq!(seen["agents"], json!(["boss"]));
    assert_eq!(seen["reloaded"], json!(["boss"]));
    assert_eq!([&seen["dialogs"], &seen["errors"]], [&json!([]); 2]);
    assert!(
        seen["requests"]
            .as_array()
            .unwrap()
            .iter()
            .all(|request| request.as_str().unwrap().starts_with(&url))
    );
    for page in seen["pages"].as_object().unwrap().values() {
        assert_eq!(page["foreign"], json!(0), "{page}");
        assert_eq!(page["phoneWidth"], json!(390), "{page}");
    }
    let text = |name: &str| seen["pages"][name]["text"].as_str().unwrap();
    has(text("index"), &[HOSTILE]);
    has(
        text("sly"),
        &[
            HOSTILE,
            "<!-- hidden words -->",
            "onerror=alert(4)>.sh is a script",
            &format!("gremio add {url} --skill sly"),
        ],
    );
    has(text("boss"), &["Needs\nmigraciones", "1.0.0", "Lead."]);
    assert_eq!(author.sh("find site -name '*.html' ! -name index.html"), "");
}

#[test]
fn its_index_installs_and_a_rebuild_keeps_other_files() {
    let author = built();
    let user = World::new();
    let url = serve(author.path("site")).url();
    user.agreed(&["add", &url, "--agent", "boss", "--skill", "sly"]);
    assert_eq!(user.installed(), ["migraciones", "sly"]);
    assert_eq!(
        user.read(".agents/skills/sly/SKILL.md"),
        author.read(".agents/skills/sly/SKILL.md")
    );
    author.write("site/CNAME", "example.invalid");
    author.gremio(&["market", "site", &two_skills().git_url()]).succeeded();
    assert_eq!(
        author.sh("LC_ALL=C ls site site/skills").split_whitespace().collect::<Vec<_>>().join(" "),
        "site: CNAME index.html site.css site.js skills site/skills: alpha beta"
    );
    has(
        &author.gremio(&["market", "site", "../hub.git", "--out", ".agents"]).exited(2).err,
        &["has its own `skills`"],
    );
}
