use gremio_llm::{Part, Reply, ToolCall, Usage};

use super::*;
use crate::{Actor, Compaction, Event, EventKind, Summary};

/// Numbers events as a journal would.
#[derive(Default)]
struct TestLog {
    events: Vec<Event>,
}

impl TestLog {
    /// Returns the event's number.
    fn add(&mut self, kind: EventKind) -> u64 {
        let seq = self.events.len() as u64 + 1;
        let at = Timestamp::from_second(seq as i64).unwrap();
        let thread = ThreadId("test".into());
        self.events.push(Event { kind, thread, seq, at, actor: Actor::Gremio });
        seq
    }

    fn input(&mut self, text: &str) -> u64 {
        self.add(EventKind::Input { text: text.into(), typed: None })
    }

    fn reply(&mut self, call_ids: &[&str]) -> u64 {
        let call = |id: &&str| {
            let arguments = "{}".into();
            Part::ToolCall(ToolCall {
                id: id.to_string(),
                name: "t".into(),
                arguments,
                replay: None,
            })
        };
        let parts = call_ids.iter().map(call).collect();
        let usage = Usage { input: 50, ..Usage::default() };
        self.add(EventKind::Reply(Reply { parts, usage, ..Reply::default() }))
    }

    fn result(&mut self, call_id: &str, text: &str) -> u64 {
        self.add(EventKind::ToolFinished {
            call_id: call_id.into(),
            tool: "t".into(),
            content: vec![Content::text(text)],
            is_error: false,
            touched: Vec::new(),
            change: None,
            seen: None,
        })
    }

    /// The next event must hold the skill's body.
    fn load_skill(&mut self, name: &str) {
        let guidance = format!("the rules of {name}");
        self.add(EventKind::SkillLoaded { name: name.into(), folder: None, guidance });
    }

    fn attach(&mut self, kind: SegmentKind, name: &str, text: &str) -> u64 {
        self.add(EventKind::Attached(Segment::new(kind, name, text.into())))
    }

    fn history(&self) -> History {
        HistorySnapshot::of(&self.events).history
    }

    /// The next request, with a line for each message.
    fn conversation(&self) -> Vec<String> {
        let text = |content: &[Content]| {
            content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join(" + ")
        };
        let line = |message: &Message| match message {
            Message::User(content) => format!("user: {}", text(content)),
            Message::Assistant(_) => "reply".into(),
            Message::Tool(result) => format!("{}: {}", result.call_id, text(&result.content)),
        };
        self.history().request().messages.iter().map(line).collect()
    }
}

#[test]
fn an_attachment_joins_the_message_before_it() {
    let mut log = TestLog::default();
    log.input("look");
    log.attach(SegmentKind::Reference, "a.txt", "the file");
    log.add(EventKind::Notice { message: "only for people".into() });
    log.reply(&[]);
    log.attach(SegmentKind::Message, "note", "a note");

    assert_eq!(log.conversation(), ["user: look + the file", "reply", "user: a note"]);
}

#[test]
fn results_follow_their_reply_in_the_order_of_its_calls() {
    let mut log = TestLog::default();
    log.reply(&["a", "b"]);
    log.result("b", "second");
    log.attach(SegmentKind::Message, "note", "meanwhile");
    log.result("a", "first");
    log.result("a", "a second result for one call");

    assert_eq!(log.conversation(), ["reply", "a: first", "b: second", "user: meanwhile"]);
}

#[test]
fn a_detached_skill_leaves_a_result_for_the_call_that_loaded_it() {
    let mut log = TestLog::default();
    log.reply(&["a"]);
    log.load_skill("style");
    log.result("a", "the body");
    assert_eq!(log.history().attachments(), [(Attachment::Skill, "style".into())]);
    log.add(EventKind::Detached { what: Attachment::Skill, name: "style".into() });

    let note = "a: <gremio>The user unloaded this skill; it no longer applies.</gremio>";
    assert_eq!(log.conversation(), ["reply", note]);
    assert_eq!(log.history().attachments(), []);
}

#[test]
fn a_summary_stands_for_all_but_what_is_kept() {
    let mut log = TestLog::default();
    let task = log.input("the task");
    log.reply(&["a"]);
    log.load_skill("style");
    let skill = log.result("a", "the body, with its arguments");
    let keep_from = log.reply(&["b"]);
    let long = log.result("b", "0123456789");
    let summary = Some(Summary { text: "so far".into(), keep_from, kept: vec![task, skill] });
    log.add(EventKind::Compacted(Compaction {
        summary,
        cut: vec![(long, 4)],
        ..Default::default()
    }));

    assert_eq!(
        log.conversation(),
        [
            "user: the task + <skill name=\"style\">\nthe rules of style\n</skill> + so far",
            "reply",
            "b: 0123\n[cut here; all of it is saved as 6.txt]",
        ]
    );
}

#[test]
fn a_snapshot_refuses_a_log_whose_last_event_was_replaced() {
    let mut log = TestLog::default();
    log.input("one");
    log.input("two");
    let snapshot = || HistorySnapshot::of(&log.events);
    let replaced = Event { at: Timestamp::UNIX_EPOCH, ..log.events[1].clone() };

    assert!(snapshot().caught_up(&log.events[1..]).is_some());
    assert!(snapshot().caught_up(&[replaced]).is_none());
    assert!(snapshot().caught_up(&[]).is_none());
}

#[test]
fn a_rewind_takes_back_turns_with_their_skills_and_summaries() {
    let mut log = TestLog::default();
    log.add(EventKind::TurnStarted);
    log.input("one");
    log.reply(&[]);
    let before = log.history().request().messages;
    let second = log.add(EventKind::TurnStarted);
    log.input("two");
    log.load_skill("style");
    log.attach(SegmentKind::Skill, "style", "a body");
    let keep_from = log.reply(&[]);
    let summary = Some(Summary { text: "so far".into(), keep_from, kept: Vec::new() });
    log.add(EventKind::Compacted(Compaction { summary, ..Default::default() }));
    log.add(EventKind::Forked { from: ThreadId("other".into()) });
    let stale = HistorySnapshot::of(&log.events);
    let rewound = log.add(EventKind::Rewound { to: second, differing: Vec::new() });

    let history = log.history();
    assert_eq!(history.request().messages, before);
    assert!(!history.holds("style"));
    assert_eq!((history.last_seq, history.ancestors.len()), (rewound, 1));
    assert_eq!(crate::ledger::Ledger::of(&log.events).request().messages, before);
    assert!(stale.caught_up(&log.events[rewound as usize - 2..]).is_none());

    log.add(EventKind::TurnStarted);
    log.input("three");
    assert_eq!(log.conversation(), ["user: one", "reply", "user: three"]);
    let last = log.add(EventKind::Rewound { to: 1, differing: vec!["a.txt".into()] });
    let [note] = &log.conversation()[..] else { panic!("only the note is left") };
    assert!(note.contains("changed since this point: a.txt"), "{note}");
    assert_eq!(unrewound(&log.events).iter().map(|event| event.seq).collect::<Vec<_>>(), [last]);
}

#[test]
fn a_rewind_neither_takes_a_grant_back_nor_revives_one() {
    let grant = |what: &str| Grant { what: what.into(), under: "a rule".into(), opens: None };
    let mut log = TestLog::default();
    log.add(EventKind::Granted { grants: vec![grant("old")] });
    let to = log.add(EventKind::TurnStarted);
    log.add(EventKind::Revoked { grant: grant("old") });
    log.add(EventKind::Granted { grants: vec![grant("new")] });
    log.add(EventKind::Rewound { to, differing: Vec::new() });

    assert_eq!(log.history().granted, [grant("new")]);
}

#[test]
fn a_side_question_gives_a_running_call_a_result() {
    let mut log = TestLog::default();
    log.reply(&["a", "b"]);
    log.result("b", "second");
    let request = log.history().side_request(vec![Content::text("why?")]);

    let [_, Message::Tool(running), Message::Tool(done), Message::User(asked)] =
        &request.messages[..]
    else {
        panic!("{:?}", request.messages);
    };
    assert_eq!(running.content, [Content::text("[no result yet]")]);
    assert_eq!(done.content, [Content::text("second")]);
    assert!(request.text_only && asked.ends_with(&[Content::text("why?")]));
}

/// A log that no loop would write, whose events come in any order.
fn random_log(random: &mut fastrand::Rng) -> TestLog {
    let mut log = TestLog::default();
    for _ in 0..random.usize(1..40) {
        let name = ["a", "b", "c"][random.usize(..3)];
        let earlier = random.u64(..=log.events.len() as u64);
        match random.u8(..11) {
            0 => _ = log.input(name),
            1 => _ = log.reply(&["a", "b"][..random.usize(..3)]),
            2 | 3 => _ = log.result(name, "a result, with ñ"),
            4 => log.load_skill(name),
            5 => _ = log.attach(SegmentKind::Skill, name, "a body"),
            6 => _ = log.attach(SegmentKind::Reference, name, "a file"),
            7 => {
                let what = if random.bool() { Attachment::Skill } else { Attachment::File };
                log.add(EventKind::Detached { what, name: name.into() });
            }
            8 => {
                let cut = vec![(earlier, random.usize(..30))];
                let pointers = vec![name.into()];
                log.add(EventKind::Compacted(Compaction { cut, pointers, ..Default::default() }));
            }
            9 => {
                let summary =
                    Some(Summary { text: name.into(), keep_from: earlier, kept: vec![1] });
                log.add(EventKind::Compacted(Compaction { summary, ..Default::default() }));
            }
            _ => {
                log.add(EventKind::Configured {
                    agent: "build".into(),
                    model: name.into(),
                    window: 1000,
                    system: vec![Segment::new(SegmentKind::System, "agent", name.into())],
                    tools: Vec::new(),
                });
            }
        }
    }
    log
}

#[test]
fn folding_a_stored_log_in_two_halves_gives_what_folding_it_whole_does() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let log = random_log(&mut random);
        let whole = log.history();
        let json = serde_json::to_string(&log.events).unwrap();
        let stored: Vec<Event> = serde_json::from_str(&json).unwrap();

        let middle = random.usize(..stored.len());
        let first_half = HistorySnapshot::of(&log.events[..=middle]);
        let halves = first_half.caught_up(&stored[middle..]).unwrap().history;

        assert_eq!(halves.request().system, whole.request().system, "seed {seed}");
        assert_eq!(halves.request().messages, whole.request().messages, "seed {seed}");
        assert_eq!(halves.tokens(), whole.tokens(), "seed {seed}");
        assert_eq!(halves.attachments(), whole.attachments(), "seed {seed}");
    }
}
