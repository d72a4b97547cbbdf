//! The verbs that stand for a prompt: `/review` and `/init`.

use gremio_agent::composer::Message;
use gremio_catalog::{Places, reviewer};

const UNCOMMITTED: &str = "Review the uncommitted changes. `git status --short` lists them, and \
    `git diff HEAD` shows those to tracked files. Read the untracked files too.";

const NAMED: &str = "Review what the user names below. For a commit, that is `git show COMMIT`, \
    and for a range, `git diff RANGE`. For a branch that has commits which HEAD lacks and that is \
    not the default branch, it is `git diff HEAD...BRANCH`. For the current branch, it is what \
    that adds to the default one. For any other branch, it is what HEAD adds: \
    `git diff BRANCH...HEAD`. If the words name no revision, review the uncommitted changes with \
    them in mind. Begin your answer by saying what you compared.";

const DRAFT: &str = "It does not exist yet, so write it.";

const IMPROVE: &str = "It exists, so read it first and improve it with small edits. Do not write \
    it anew: keep its rules, its wording and its order, correct only what the project shows to be \
    wrong, and add what is missing.";

const CONTENTS: &str = "Study the project first: its README, manifests, CI and some of its code \
    and tests. The file should hold what an agent cannot quickly see for itself: the exact \
    commands to build, lint, test and run one test, how the main parts fit together, and the \
    conventions and traps that are this project's own. Carry over what matters from other \
    agents' instructions, such as CLAUDE.md, .cursor/rules or .github/copilot-instructions.md. \
    State only what you have checked, and leave out general advice and lists of files. It is sent \
    with every request, so aim for under 60 lines. Change no other file, and end by saying what \
    you wrote.";

/// The message that a verb stands for, if it stands for one. Its text is left to the caller.
pub(super) fn message(places: &Places, verb: &str, arguments: &str) -> Option<Message> {
    let mut message = Message::default();
    let mut prompt = match verb {
        "review" => {
            message.agents.push(reviewer(places));
            if arguments.is_empty() { UNCOMMITTED } else { NAMED }.to_string()
        }
        "init" => {
            let file = places.root.join("AGENTS.md");
            let how = if file.exists() { IMPROVE } else { DRAFT };
            let file = file.display();
            format!("{file} guides the coding agents that work in this project. {how} {CONTENTS}")
        }
        _ => return None,
    };
    if !arguments.is_empty() {
        prompt += &format!("\n\nThe user says: {arguments}");
    }
    message.expansion = Some(prompt);
    Some(message)
}
