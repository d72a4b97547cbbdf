//! The model's questions, and the way from a plan to its building.

use gremio_agent::composer::Message;
use gremio_agent::{Answer, Command, EventKind, Question, Questions, Status};
use gremio_llm::Reply;
use serde_json::json;

use crate::fixture::*;

const NO_NOTES_IN_PLAN: &str = "---\npermission:\n  note: deny\n---\n";

fn project(agent: &'static str, questions: Questions) -> Project {
    let mut project = Project::new(ALLOW_NOTES);
    project.write(".agents/agents/plan.md", NO_NOTES_IN_PLAN);
    project.agent = agent;
    project.questions = questions;
    project
}

fn which_database() -> Reply {
    call("question", json!({"question": "Which database?", "options": ["SQLite", "Postgres"]}))
}

fn present(plan: &str) -> Reply {
    call("present_plan", json!({"plan": plan}))
}

/// Waits for the next question, answers it, and returns what was asked.
async fn answer(thread: &mut OpenThread, answers: Vec<Answer>) -> Vec<Question> {
    let (question, questions) = asked(thread).await;
    thread.handle.send(Command::Reply { question, answers });
    questions
}

async fn asked(thread: &mut OpenThread) -> (String, Vec<Question>) {
    loop {
        match &thread.next_event().await.kind {
            EventKind::QuestionAsked { question, questions, .. } => {
                return (question.clone(), questions.clone());
            }
            EventKind::TurnEnded(outcome) => panic!("nothing was asked: {outcome:?}"),
            _ => {}
        }
    }
}

async fn start(project: &Project, replies: impl IntoIterator<Item = Reply>) -> OpenThread {
    project.model.will_reply(replies);
    let thread = project.open().await;
    thread.prompt("Go.");
    thread
}

fn last_results(project: &Project) -> Vec<String> {
    result_texts(&project.model.last_request())
}

#[tokio::test]
async fn a_question_waits_for_its_answer_and_costs_under_450_bytes() {
    let project = project("build", Questions::Awaited);
    let mut thread = start(&project, [which_database(), say("Done.")]).await;
    answer(&mut thread, vec![Answer::choice(1)]).await;

    assert_eq!(thread.outcome().await.answer, "Done.");
    assert_eq!(last_results(&project), ["Which database?\nThe user: Postgres"]);
    let request = project.model.last_request();
    assert!(!tool_names(&request).contains(&"present_plan"));
    let tool = request.tools.iter().find(|tool| tool.name == "question").unwrap();
    assert!(json!({"type": "function", "function": tool}).to_string().len() < 450);
}

#[tokio::test]
async fn other_harnesses_names_and_arguments_ask_the_same() {
    let options = json!([{"label": "A", "description": "first"}, {"label": "B"}]);
    for (tool, several) in [("AskUserQuestion", "multiSelect"), ("question", "multiple")] {
        let project = project("build", Questions::Awaited);
        let arguments = json!({"questions": [
            {"question": "Which?", "header": "Parts", "options": options, several: true},
            {"question": "Name?", "header": "Name", "options": []},
            {"question": "More?", "header": "More", "options": options},
        ]});
        let mut thread = start(&project, [call(tool, arguments), say("Done.")]).await;
        let first = Answer { chosen: vec![1, 0, 7], text: "and C".into() };
        let questions = answer(&mut thread, vec![first, Answer::words("tienda")]).await;
        thread.outcome().await;

        assert_eq!(questions[0].markdown(), "Which? (any number of these)\n\n1. A: first\n2. B");
        let result = last_results(&project).remove(0);
        let start =
            "Which?\nThe user: A; B; and C\n\nName?\nThe user: tienda\n\nMore?\nThe user: (no";
        assert!(result.starts_with(start), "{result}");
    }
}

#[tokio::test]
async fn a_faulty_question_is_sent_back_and_nobody_is_asked() {
    let project = project("build", Questions::Awaited);
    let faults = [
        (json!({}), "`question` is missing"),
        (json!({"question": " "}), "is empty"),
        (json!({"questions": []}), "from 1 to 8"),
        (json!({"question": "?", "options": vec!["a"; 9]}), "at most 8"),
        (json!({"question": "?", "options": [null]}), "must be a string"),
        (json!({"question": "why".repeat(2000)}), "shorten it"),
    ];
    let calls = faults.iter().map(|(arguments, _)| call("question", arguments.clone()));
    project.run("Go.", [together(calls), say("Done.")]).await;

    for (result, (_, fault)) in last_results(&project).iter().zip(&faults) {
        assert!(result.contains(fault), "{result}");
    }
    assert!(!project.event_types().contains(&"question_asked".into()));
}

#[tokio::test]
async fn with_nobody_there_the_model_is_told_to_choose() {
    let project = project("build", Questions::Unanswered);
    project.run("Go.", [which_database(), say("Done.")]).await;

    assert!(!tool_names(&project.model.last_request()).contains(&"question"));
    assert!(last_results(&project)[0].starts_with("Nobody can answer"));
}

#[tokio::test]
async fn a_posted_question_ends_the_turn_and_the_next_message_answers() {
    let project = project("build", Questions::Posted);
    let outcome = project.run("Go.", [which_database()]).await;
    assert_eq!(
        outcome.answer,
        "Which database?\n\n1. SQLite\n2. Postgres\n\nReply by number or in your own words."
    );

    project.run("2", [say("Postgres, then.")]).await;
    let request = project.model.last_request();
    assert!(format!("{:?}", request.messages).contains("2. Postgres"));
    assert_eq!(user_texts(&request).pop().unwrap(), "2");
}

#[tokio::test]
async fn an_interruption_ends_the_wait_and_a_late_approval_builds_nothing() {
    let project = project("plan", Questions::Awaited);
    let mut thread = start(&project, [present("Note milk.")]).await;
    let (question, _) = asked(&mut thread).await;
    thread.handle.send(Command::Interrupt);
    assert_eq!(thread.outcome().await.status, Status::Interrupted);
    thread.handle.send(Command::Reply { question, answers: vec![Answer::approval()] });
    thread.close().await;

    project.run("Again.", [note("milk"), say("Done.")]).await;
    assert_eq!(last_results(&project)[0], "Interrupted by the user, who did not answer.");
    assert!(project.notes().is_empty());
}

#[tokio::test]
async fn a_plan_is_amended_approved_and_built_in_one_turn() {
    let project = project("plan", Questions::Awaited);
    let second = together([call("ExitPlanMode", json!({"plan": "Note tea."})), note("early")]);
    let mut thread =
        start(&project, [present("Note milk."), second, note("tea"), say("Done.")]).await;
    answer(&mut thread, vec![Answer { chosen: vec![0], text: "but tea".into() }]).await;
    let (question, _) = asked(&mut thread).await;
    thread.steer("Be brief.");
    thread.handle.send(Command::Reply { question, answers: vec![Answer::approval()] });

    assert_eq!(thread.outcome().await.answer, "Done.");
    assert_eq!(project.notes(), ["tea"]);
    assert!(last_results(&project)[0].ends_with("They said: but tea"));
    let building = &project.model.requests()[2];
    assert!(!tool_names(building).contains(&"present_plan"));
    let told = user_texts(building).join("\n");
    assert!(told.contains("from `plan` to `build`") && told.ends_with("Be brief."), "{told}");
    assert_eq!(project.event_types().iter().filter(|kind| *kind == "turn_ended").count(), 1);

    project.model.will_reply([note("more"), say("Done.")]);
    thread.prompt("More.");
    thread.outcome().await;
    assert_eq!(project.notes(), ["tea", "more"]);
}

#[tokio::test]
async fn only_a_plain_yes_approves_and_the_builder_keeps_its_own_limits() {
    let project = project("plan", Questions::Awaited);
    project.write(".agents/agents/build.md", "---\npermission:\n  note:\n    tea: deny\n---\n");
    let script = [
        present("One."),
        present("Two."),
        note("early"),
        present("Three."),
        together([note("tea"), note("milk")]),
        say("Done."),
    ];
    let mut thread = start(&project, script).await;
    for answers in [Vec::new(), vec![Answer::choice(1)], vec![Answer::approval()]] {
        answer(&mut thread, answers).await;
    }
    thread.outcome().await;
    assert_eq!(project.notes(), ["milk"]);
}

#[tokio::test]
async fn with_nobody_to_approve_the_plan_is_the_answer() {
    for questions in [Questions::Unanswered, Questions::Posted] {
        let project = project("plan", questions);
        assert_eq!(project.run("Go.", [present("Note milk.")]).await.answer, "Note milk.");
        assert!(!tool_names(&project.model.last_request()).contains(&"present_plan"));
        assert!(!project.event_types().contains(&"plan_approved".into()));
    }
}

#[tokio::test]
async fn a_restricted_agent_and_a_subagent_have_no_way_to_build() {
    let delegate = call("task", json!({"agent": "general", "prompt": "Do it."}));
    let escape = || together([present("Let me."), note("milk")]);
    for (agent, script) in [
        ("careful", vec![escape(), say("No.")]),
        ("plan", vec![delegate, escape(), say("No."), say("No.")]),
    ] {
        let project = project(agent, Questions::Awaited);
        let careful =
            "---\nmode: primary\npermissionMode: plan\npermission:\n  note: deny\n---\nLook.";
        project.write(".agents/agents/careful.md", careful);
        project.run("Go.", script).await;

        let requests = project.model.requests();
        let mut results = requests.iter().flat_map(result_texts);
        assert!(results.any(|result| result.starts_with("You have no plan mode to leave")));
        assert!(project.notes().is_empty());
    }
}

#[tokio::test]
async fn a_command_that_names_plan_leads_no_other_agent_to_build() {
    let project = project("reader", Questions::Awaited);
    project.write(".agents/agents/reader.md", "---\nmode: primary\ntools: read\n---\nRead.");
    project.write(".agents/commands/think.md", "---\nagent: plan\n---\nThink.");
    project.model.will_reply([present("Note milk.")]);
    let invocation = Some((project.catalog().commands[0].clone(), String::new()));
    let outcome = project.run_message(Message { invocation, ..Message::plain("/think") }).await;

    assert_eq!(outcome.answer, "Note milk.");
    assert!(!project.event_types().contains(&"question_asked".into()));
}

#[tokio::test]
async fn a_subagent_asks_only_if_its_file_lists_the_tool() {
    let project = project("build", Questions::Awaited);
    let file = "---\ndescription: Asks.\ntools: AskUserQuestion\n---\nAsk.";
    project.write(".claude/agents/curious.md", file);
    let task = |agent: &str| call("task", json!({"agent": agent, "prompt": "Find out."}));
    let script = [task("curious"), which_database(), say("One."), task("general")];
    project.model.will_reply(script);
    let mut thread = start(&project, [which_database(), say("Two."), say("Done.")]).await;
    answer(&mut thread, vec![Answer::choice(0)]).await;
    thread.outcome().await;

    let requests = project.model.requests();
    assert!(result_texts(&requests[2])[0].ends_with("The user: SQLite"));
    assert!(result_texts(&requests[5])[0].starts_with("Nobody can answer"));
}

#[tokio::test]
async fn the_model_is_told_once_when_its_mode_changes() {
    let mut project = project("plan", Questions::Awaited);
    project.run("Plan.", [say("A plan.")]).await;
    project.agent = "build";
    project.run("Go.", [say("Done.")]).await;
    project.run("Thanks.", [say("Welcome.")]).await;

    let told = user_texts(&project.model.last_request()).join("\n");
    assert_eq!(told.matches("Your mode has changed from `plan` to `build`").count(), 1, "{told}");
    assert_eq!(told.matches("Your mode").count(), 1);
}
