//! A report as JUnit XML: one test for each case of the variant under test, and one for the suite's
//! criteria.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{CaseScore, Report, SuiteReport};

struct Test {
    name: String,
    seconds: f64,
    /// Unless it passed, this is `failure`, `error` or `skipped`, with the reason.
    outcome: Option<(&'static str, String)>,
}

fn tests(suite: &SuiteReport, is_shard: bool) -> Vec<Test> {
    let test = |case: &CaseScore| {
        let reason = case.reason.clone().unwrap_or_default();
        let runs = case.passed + case.failed;
        let outcome = match (case.errors, case.failed, case.not_run) {
            (1.., _, _) => Some(("error", reason)),
            (_, 1.., _) => {
                Some(("failure", format!("{} of {runs} runs failed. {reason}", case.failed)))
            }
            (_, _, 1..) => Some(("skipped", "it was not run".into())),
            _ => None,
        };
        let name = format!("{}: {}", case.id, gremio_sys::text::one_line(&case.text, 100));
        Test { name, seconds: case.seconds, outcome }
    };
    let cases = suite.variants[0]
        .cases
        .iter()
        .filter(|case| case.passed + case.failed + case.errors + case.not_run > 0);
    let outcome = if !suite.is_complete() {
        Some(("error", "some trials have no result".into()))
    } else if !suite.passed {
        Some(("failure", suite.reasons.join("; ")))
    } else {
        None
    };
    let criteria = (!is_shard).then(|| Test {
        name: "meets its threshold and baseline".into(),
        seconds: 0.0,
        outcome,
    });
    cases.map(test).chain(criteria).collect()
}

/// Replaces control characters, most of which XML 1.0 has no way to write.
fn allowed(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attribute(("name", "gremio eval")).write_inner_content(
        |xml| {
            for suite in &report.suites {
                let name = allowed(&format!("{}.{}", suite.name, suite.kind.name()));
                let tests = tests(suite, report.shard.is_some_and(|shard| shard.count > 1));
                let count = |kind| {
                    tests
                        .iter()
                        .filter(|test| {
                            test.outcome.as_ref().is_some_and(|(outcome, _)| *outcome == kind)
                        })
                        .count()
                        .to_string()
                };
                let attributes = [
                    ("name", name.clone()),
                    ("tests", tests.len().to_string()),
                    ("failures", count("failure")),
                    ("errors", count("error")),
                    ("skipped", count("skipped")),
                    ("time", format!("{:.3}", tests.iter().map(|test| test.seconds).sum::<f64>())),
                ];
                let element = xml
                    .create_element("testsuite")
                    .with_attributes(attributes.iter().map(|(key, text)| (*key, &**text)));
                element.write_inner_content(|xml| {
                    tests.iter().try_for_each(|test| write_test(xml, &name, test))
                })?;
            }
            Ok(())
        },
    )?;
    writeln!(xml.get_mut())
}

fn write_test<W: Write>(xml: &mut Writer<W>, suite: &str, test: &Test) -> io::Result<()> {
    let name = allowed(&test.name);
    let time = format!("{:.3}", test.seconds);
    let element = xml.create_element("testcase").with_attributes([
        ("classname", suite),
        ("name", &name),
        ("time", &time),
    ]);
    let Some((kind, message)) = &test.outcome else { return element.write_empty().map(drop) };
    let message = allowed(message);
    let inner = |xml: &mut Writer<W>| {
        xml.create_element(*kind)
            .with_attribute(("message", &*message))
            .write_text_content(BytesText::new(&message))
            .map(drop)
    };
    element.write_inner_content(inner).map(drop)
}
