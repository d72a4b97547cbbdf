//! `/jobs`: lists the background jobs, shows one, or ends one.

use crate::{Session, VerbResult};

const USAGE: &str = "`/jobs N` shows a job's last lines, and `/jobs kill N` ends it.";

impl Session {
    pub(crate) async fn jobs(&self, words: &str) -> VerbResult {
        let jobs = self.machine.jobs();
        let find = |word: &str| {
            let number: usize = word.trim_start_matches('%').parse().ok()?;
            jobs.iter().find(|job| job.number == number)
        };
        let text = match words.split_whitespace().collect::<Vec<_>>()[..] {
            _ if jobs.is_empty() => "No job has been started.".into(),
            [] => jobs.iter().map(|job| format!("{job}\n")).collect::<String>() + USAGE,
            [word] if let Some(job) = find(word) => format!("{job}\n{}", job.latest.trim_end()),
            ["kill" | "stop", word] if let Some(job) = find(word) => {
                let was_running = self.machine.stop_job(job.number).await;
                let state = if was_running { "is stopped" } else { "had ended already" };
                format!("Job %{} {state}.", job.number)
            }
            _ => format!("There is no such job. {USAGE}"),
        };
        VerbResult::Said(text)
    }
}
