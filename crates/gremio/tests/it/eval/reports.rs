//! The reports of `gremio eval`: HTML, JUnit and the terminal's.

use super::*;

const MARKUP: &str =
    "</pre><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7*7 }} ]]> \u{1b}[2J &amp;";

fn run() -> (World, Run) {
    let case = |id: &str, word| {
        json!({
            "id": id,
            "prompt": format!("greet {MARKUP}"),
            "checks": [{"text": MARKUP, "file": "out.txt", "contains": word}],
        })
    };
    let world = world("evals.json", json!([case("<b>one</b>", "BUENAS"), case("two", MARKUP)]));
    let server = model(|seen| match seen.results.len() {
        _ if seen.has("&.txt") => say(MARKUP),
        _ if seen.has("out.txt") => write("<img src=x>&.txt", MARKUP),
        _ => greet(seen),
    });
    let run =
        world.eval(&server, &["--html", "../site/page.html", "--junit", "../junit.xml"]).exited(1);
    (world, run)
}

#[test]
fn the_page_stands_alone_with_charts_and_trials_side_by_side_and_markup_stays_text() {
    let (world, _) = run();
    let mut node = world.program("node");
    node.arg(node_script("pages", "eval-report.js")).arg(world.path("../site/page.html"));
    let page = Run::of(node.output().unwrap()).succeeded().json();
    assert_eq!(page["dialogs"], json!([]));
    assert_eq!(page["errors"], json!([]));
    assert_eq!(page["foreign"], json!(0));
    assert_eq!(page["requests"].as_array().unwrap().len(), 1);
    let shown = [
        "<b>one</b>",
        "+</pre><script>alert(1)</script>",
        "{{ 7*7 }}",
        "&amp;",
        "<img src=x>&.txt (added",
        "+BUENAS",
        "+hello",
        "Tokens a trial",
    ];
    has(page["text"].as_str().unwrap(), &shown);
    let number = |list: &str, at: usize, key: &str| page[list][at][key].as_f64().unwrap();
    assert!(number("bars", 0, "width") > 50.0 && number("bars", 1, "width") == 0.0);
    assert!(
        number("trials", 0, "top") == number("trials", 1, "top")
            && number("trials", 0, "right") < number("trials", 1, "left")
    );
    assert_eq!(number("diffs", 0, "top"), number("diffs", 1, "top"));
    assert_eq!(page["phoneWidth"], 390);
}

#[test]
fn the_junit_file_parses_and_the_terminal_gets_no_commands() {
    let (world, run) = run();
    lacks(&(run.out + &run.err), &["\u{1b}"]);
    let reader = "import sys, xml.etree.ElementTree as X\n\
        s = X.parse(sys.argv[1]).find('testsuite')\n\
        print(s.get('tests'), s.get('failures'), [[k.tag for k in c] for c in s], s[1][0].text)";
    let read = Run::of(
        world
            .program("python3")
            .args(["-c", reader])
            .arg(world.path("../junit.xml"))
            .output()
            .unwrap(),
    );
    has(
        &read.succeeded().out,
        &["3 2 [[], ['failure'], ['failure']]", "<script>alert(1)</script>"],
    );
}

#[test]
fn a_terminal_gets_a_progress_bar_and_tables_that_fit_it() {
    let world = greetings(2);
    let server = model(|seen| greet(seen).costing(0.25));
    let mut terminal = world.launch(Some(&server), &["eval"]);
    assert_eq!(terminal.exit_code(), 0);
    terminal.wait("Report: ");
    has(&terminal.bytes(), &["░", "/4 "]);
    let text = terminal.text();
    has(
        &text,
        &[
            "left in thread\nwith_skill",
            "left in thread\nwithout_skill",
            "+$0.2500",
            "of 2\n  pairs; add cases",
        ],
    );
    lacks(&text, &["░", "█"]);
}
