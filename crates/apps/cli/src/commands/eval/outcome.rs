//! Writes and prints what a run came to, and picks its exit status.

use gremio_catalog::Places;
use gremio_eval::report::{self, CaseScore, Report, SuiteReport, Table};
use gremio_eval::{Results, Stop};
use gremio_sys::text::one_line;

use super::flags::Reporting;
use crate::failure::{Exit, Failure, Result};
use crate::screen;

const MAX_CASES_SHOWN: usize = 10;

pub fn conclude(
    results: &Results,
    stop: Option<Stop>,
    reporting: &Reporting,
    places: &Places,
) -> Result {
    let report = Report::new(results, &reporting.criteria(), places)?;
    let [_, junit, page] = report.write(results)?;
    if reporting.json {
        screen::json(&report)
    } else {
        print(&report)
    }
    for (own, wanted) in [(&junit, &reporting.junit), (&page, &reporting.html)] {
        if let Some(file) = wanted.as_ref().filter(|wanted| {
            gremio_catalog::resolve(&places.cwd.join(wanted))
                != gremio_catalog::resolve(&places.cwd.join(own))
        }) {
            let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder.and_then(|()| std::fs::copy(own, file)).map_err(Failure::writing(file))?;
        }
    }
    screen::note(&format!("Report: {}", places.show(reporting.html.as_ref().unwrap_or(&page))));
    if !report.complete {
        let scores = report.suites.iter().flat_map(|suite| &suite.variants);
        let left = screen::count(scores.map(|score| score.errors + score.not_run).sum(), "trial");
        let exit =
            if stop == Some(Stop::Interrupted) { Exit::Interrupted } else { Exit::Unfinished };
        let why = stop.map(|stop| format!("{stop}\n")).unwrap_or_default();
        return Err(Failure {
            exit,
            message: format!(
                "{why}no result yet for {left}; the same `gremio eval` runs only those"
            ),
        });
    }
    if let Some(file) = &reporting.save_baseline {
        for file in report::save_baseline(&report, file.as_deref(), places)? {
            screen::note(&format!("Saved {}", places.show(&file)));
        }
    }
    results.finish()?;
    Ok(if report.passed { Exit::Done } else { Exit::Fail })
}

fn print(report: &Report) {
    let is_part = report.shard.is_some_and(|shard| shard.count > 1);
    for suite in &report.suites {
        let state = match (suite.is_complete(), suite.passed) {
            (false, _) => "INCOMPLETE",
            _ if is_part => "PART",
            (true, true) => "PASS",
            (true, false) => "FAIL",
        };
        screen::sentence(&format!("{state} {}", one_line(&suite.heading(), 300)), 2);
        let is_namesake =
            |other: &&SuiteReport| other.name == suite.name && other.kind == suite.kind;
        if report.suites.iter().filter(is_namesake).count() > 1 {
            screen::line(&suite.path);
        }
        for Table { header, rows } in [suite.scores(), suite.differences()] {
            screen::figures(&header, &rows);
        }
        suite.remarks().iter().for_each(|remark| screen::sentence(remark, 2));
        print_cases(suite);
        for reason in &suite.reasons {
            screen::sentence(&format!("It fails because {reason}."), 2);
        }
        screen::line("");
    }
    let passed = report.suites.iter().filter(|suite| suite.passed).count();
    let usage = if report.usage.input > 0 { format!("; {}", report.usage) } else { String::new() };
    screen::line(&if is_part {
        format!("Thresholds and baselines apply at `gremio eval merge`{usage}")
    } else {
        format!("{passed} of {} passed{usage}", screen::count(report.suites.len(), "suite"))
    });
}

/// Prints the failures of the variant under test, and the errors of all variants.
fn print_cases(suite: &SuiteReport) {
    let all =
        suite.variants.iter().enumerate().flat_map(|(at, variant)| {
            variant.cases.iter().map(move |case| (at, &variant.name, case))
        });
    let wrong: Vec<_> =
        all.filter(|(at, _, case)| case.errors > 0 || (*at == 0 && case.failed > 0)).collect();
    for (_, variant, CaseScore { id, text, passed, failed, errors, reason, .. }) in
        wrong.iter().take(MAX_CASES_SHOWN)
    {
        let what = if *errors > 0 {
            format!("error in {variant}")
        } else {
            format!("failed {failed}/{}", passed + failed)
        };
        screen::sentence(&format!("  {id} ({what}): {}", one_line(text, 100)), 6);
        screen::sentence(&format!("    ✗ {}", reason.as_deref().unwrap_or_default()), 6);
    }
    if let Some(more @ 1..) = wrong.len().checked_sub(MAX_CASES_SHOWN) {
        screen::line(&format!("  and {more} more, which the report shows"));
    }
}
