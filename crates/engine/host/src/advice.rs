//! Words the loop's errors for someone who has gremio's command line.

use gremio_agent::{MissingThread, StoreError, TurnError};

/// A turn's failure, followed by the command or flag that helps with it.
pub fn for_turn(error: &TurnError) -> String {
    match error {
        TurnError::Store(error) => for_store(error),
        TurnError::StepLimit { .. } => {
            format!("{error}; go on with `gremio run --continue`, or raise it with --max-steps")
        }
        TurnError::NeedsCompaction { .. } => {
            format!("{error}; send `/compact`, or switch `auto_compact` back on")
        }
        TurnError::WindowFull { .. } => format!("{error}; `gremio context` shows what fills it"),
        TurnError::NoAnswer { .. } => {
            format!("{error}; try again with `gremio run --continue`, or try another model")
        }
        TurnError::AnswerTooLong { .. } => {
            format!("{error}. `gremio thread show` has what it wrote")
        }
        TurnError::Equipped { skill, agent, .. } => {
            format!("{error}; `gremio unequip {skill} --agent {agent}` takes it off")
        }
        _ => error.to_string(),
    }
}

/// A store's failure, followed by the command that helps with it.
pub fn for_store(error: &StoreError) -> String {
    match error {
        StoreError::Busy(thread) => {
            format!("{error}; wait for it, or branch off with `gremio thread fork {thread}`")
        }
        StoreError::NotFound(MissingThread::NoneInProject) => {
            format!("{error}; start one with `gremio run`")
        }
        StoreError::NotFound(MissingThread::Unknown { .. }) => {
            format!("{error}; `gremio thread list` shows them")
        }
        StoreError::NotFound(MissingThread::Ambiguous { .. }) | StoreError::Failed(_) => {
            error.to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use gremio_agent::ThreadId;

    use super::*;

    #[test]
    fn a_busy_thread_gets_the_same_advice_inside_a_turn() {
        let error = TurnError::Store(StoreError::Busy(ThreadId("ab12".into())));
        assert_eq!(error.to_string(), "thread ab12 is in use by another gremio");
        assert_eq!(
            for_turn(&error),
            "thread ab12 is in use by another gremio; wait for it, or branch off with \
             `gremio thread fork ab12`"
        );
    }
}
