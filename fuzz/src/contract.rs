//! An agent's contract, and answers in the PASS/FAIL format.

use std::path::Path;

use gremio_catalog::contract::{Contract, Correction, Finding, PassFail, check_verdict};
use gremio_catalog::fields::Fields;

pub fn read(fields: &Fields, body: &str) -> Contract {
    Contract::read(Path::new("/dev/null/agent.md"), fields, body, &mut Vec::new())
}

/// The input is read both as an agent's file and as an answer.
pub fn check(text: &str) {
    if let Ok((fields, body)) = crate::frontmatter::read(text) {
        let contract = read(&fields.unwrap_or_default(), body);
        assert!(contract.steps.iter().all(|step| body.contains(step)));
        let names: Vec<&str> = contract.inputs.iter().map(|input| input.name.as_str()).collect();
        let prompt = format!("Take {} and go.", names.join(", "));
        assert!(contract.missing(&prompt).is_empty(), "{prompt:?} names every input");
        assert!(contract.missing("").iter().all(|input| input.required));
    }
    answer(text);
}

/// Only the files whose names start with `a` exist, and each has 40 lines.
pub fn answer(text: &str) {
    let lines_of =
        |file: &str| if file.starts_with('a') { Ok(40) } else { Err(Correction("no".into())) };
    let outcome = check_verdict(text, &lines_of);
    assert_eq!(outcome, check_verdict(&text.replace('\n', "\r\n"), &lines_of));
    let Ok(report) = outcome else { return };
    assert_eq!(report.verdict == PassFail::Pass, text.trim() == "PASS");
    assert_eq!(report.verdict == PassFail::Pass, report.findings.is_empty());
    let mut again = String::from(if report.findings.is_empty() { "PASS" } else { "FAIL" });
    for Finding { file, start, end, description } in &report.findings {
        assert!(file.starts_with('a') && 1 <= *start && start <= end && *end <= 40);
        assert!(!description.is_empty());
        again += &format!("\n{file}:{start}-{end}:{description}");
    }
    assert_eq!(check_verdict(&again, &lines_of), Ok(report));
}
