//! `/voice`, with a script that plays espeak-ng's speech in the place of a microphone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::*;
use crate::voice::*;

const TALK: &str = "\x13";
const READY: &str = "ctrl+s talks";
const RECORDING: &str = "● Recording";

/// A fake recorder. Its files are outside the world, in which gremio must leave no sound.
struct Microphone {
    folder: tempfile::TempDir,
}

impl Microphone {
    /// Each recording plays the next of `takes`, and then silence for ever.
    fn plug(world: &mut World, takes: &[Vec<f32>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (at, take) in takes.iter().enumerate() {
            fs::write(folder.path().join(format!("{at}.raw")), raw(take)).unwrap();
        }
        let script = "cd \"$(dirname \"$0\")\"; echo $$ >pid; env >env\n\
            for take in *.raw; do cat $take && rm $take; break; done\n\
            while head -c 6400 /dev/zero; do sleep 0.1; done";
        program(&folder.path().join("record"), script);
        world.set("GREMIO_VOICE_RECORDER", &folder.path().join("record").display().to_string());
        Self { folder }
    }

    fn is_open(&self) -> bool {
        let pid = fs::read_to_string(self.folder.path().join("pid")).unwrap_or_default();
        fs::read(format!("/proc/{}/environ", pid.trim()))
            .is_ok_and(|environment| !environment.is_empty())
    }
}

fn raw(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32768.0) as i16).to_le_bytes()).collect()
}

fn program(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes a world whose endpoint hears each of `texts` in turn, and whose microphone plays as many
/// recordings of speech.
fn dictating(texts: &[&str]) -> (World, Server, Microphone) {
    let mut world = World::new();
    let endpoint = Server::script(texts.iter().map(|text| heard(text)));
    world.set("GREMIO_VOICE_URL", &endpoint.url());
    let microphone = Microphone::plug(&mut world, &vec![samples("en", ENGLISH); texts.len()]);
    (world, endpoint, microphone)
}

#[cfg(feature = "local")]
#[test]
fn both_languages_land_in_the_composer_and_no_sound_on_the_disk() {
    let mut world = with_whisper();
    let server = counter();
    let takes = [samples("en", ENGLISH), samples("es", SPANISH)];
    world.write("a.wav", espeak("en", ENGLISH));
    // The model is downloaded here, so that no wait below includes a download.
    world.gremio(&["transcribe", "a.wav"]).succeeded();
    fs::remove_file(world.path("a.wav")).unwrap();
    world.write("../tmp/keep", "");
    world.set("TMPDIR", &world.text_path("../tmp"));
    let microphone = Microphone::plug(&mut world, &takes);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("/voice", "Whisper tiny on this machine").wait(READY);
    assert!(!microphone.is_open());

    terminal.press(TALK).wait("close the door").wait(READY);
    assert!(server.received().is_empty() && !microphone.is_open());
    terminal.send(" Now!", "reply 1.");
    has(&last_message(&server), &["open the window", "close the door", " Now!"]);
    terminal.press(TALK).wait("para mi familia");
    terminal.send("", "reply 2.").quit();

    let mut folders = vec![world.top.clone()];
    let sound = &takes[0][8000..8016];
    let floats = sound
        .iter()
        .flat_map(|sample| (f32::from((sample * 32768.0) as i16) / 32768.0).to_le_bytes());
    let marks = [b"WAVEfmt".to_vec(), raw(sound), floats.collect()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let bytes = fs::read(&path).unwrap_or_default();
            let holds = |mark: &Vec<u8>| bytes.windows(mark.len()).any(|window| window == mark);
            assert!(!marks.iter().any(holds), "{path:?}");
            if path.is_dir() {
                folders.push(path);
            }
        }
    }
}

#[cfg(feature = "local")]
#[test]
fn keys_are_answered_while_the_hub_is_not() {
    let hub = Server::with(|_| {
        loop {
            std::thread::park()
        }
    });
    let mut world = World::new();
    world.set("GREMIO_OFFLINE", "0");
    world.set("HF_ENDPOINT", &hub.url());
    let _microphone = Microphone::plug(&mut world, &[]);
    let mut terminal = world.terminal(&counter(), &[]);
    terminal.send("/voice", "Loading Whisper");
    wait_for(|| !hub.received().is_empty());
    terminal.send("hello", "reply 1.").wait("Loading Whisper");
    terminal.quit();
}

#[test]
fn silence_is_not_sent_anywhere() {
    let (world, endpoint, _microphone) = dictating(&[]);
    let mut terminal = world.terminal(&counter(), &[]);
    terminal.press(TALK).wait("/voice turns on speech");
    terminal.send("/voice", READY).press(TALK).wait("● Recording ░░░░░░░░░░░░ 1 s");
    terminal.press(ENTER).wait("No speech was heard").wait(IDLE);
    assert!(endpoint.received().is_empty());
}

#[test]
fn a_recording_ends_by_a_key_or_is_discarded() {
    let (mut world, endpoint, microphone) = dictating(&["the tests", "at once", "unused"]);
    world.set("GREMIO_VOICE_PAUSE", "0");
    world.set("GREMIO_VOICE_API_KEY", "voice-key-123");
    let mut terminal = world.terminal(&counter(), &[]);
    terminal.send("/voice es", "language: es").press("Fix");
    // The recording's pause of over 1.5 s does not end it.
    terminal.press(TALK).wait(" 6 s · enter ends");
    terminal.press(TALK).wait("› Fix the tests");
    has(&endpoint.received()[0].body, &["name=\"language\"\r\n\r\nes\r\n"]);
    lacks(&fs::read_to_string(microphone.folder.path().join("env")).unwrap(), &["voice-key-123"]);

    // A key that is held down repeats.
    let keyboard = Mutex::new(&mut terminal);
    wait_for(|| {
        let screen = keyboard.lock().unwrap().press(TALK).text();
        screen.contains("s · let go to end") && !screen.contains(" 0 s ·")
    });
    terminal.wait("› Fix the tests at once");

    terminal.press(ESC).press(TALK).wait(RECORDING);
    wait_for(|| microphone.is_open());
    terminal.press(ESC).wait_gone(RECORDING).wait(READY);
    wait_for(|| !microphone.is_open());
    assert_eq!(endpoint.received().len(), 2);
}

#[test]
fn hands_free_sends_what_is_said_but_never_as_a_command() {
    let (world, _endpoint, microphone) = dictating(&["!touch made", "/quit"]);
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("/voice hands-free").press(ENTER).wait("reply 2.").wait(RECORDING);
    assert_eq!(texts(&requests(&server).requests[1], Some("user")), ["touch made", "quit"]);
    assert!(!world.has("made"));
    terminal.press(ESC).wait("Hands-free is paused");
    terminal.press(TALK).wait(RECORDING);
    wait_for(|| microphone.is_open());
    terminal.signal(rustix::process::Signal::TERM);
    terminal.exit_code();
    wait_for(|| !microphone.is_open());
}

#[test]
fn replies_are_read_without_their_code_until_esc() {
    let (mut world, _endpoint, _microphone) = dictating(&[]);
    let sleep = unique_sleep();
    program(&world.path("../speak"), &format!("{{ echo $1; cat; }} >said; {sleep}"));
    world.set("GREMIO_VOICE_SPEAKER", &format!("{} {{language}}", world.text_path("../speak")));
    let reply = "Ya **está** el $(touch made) de [[x]].\n\n```sh\nrm -r build\n```\n\nAdiós";
    let mut terminal = world.terminal(&Server::script([say(reply)]), &[]);
    terminal.send("/voice aloud", "read aloud").send("hola", "Speaking");
    wait_for(|| is_running(&sleep));
    assert_eq!(world.read("said"), "es\nYa está el $(touch made) de   x  .\nAdiós.\n");
    terminal.press(ESC).wait_gone("Speaking");
    wait_for(|| !is_running(&sleep));
    assert!(!world.has("made"));
    terminal.send("/voice", "Voice is off.").wait_gone(READY);
}

#[test]
fn a_missing_recorder_microphone_or_speaker_says_what_to_do() {
    let mut world = World::new();
    let endpoint = Server::script([heard("By the second.")]);
    world.set("GREMIO_VOICE_URL", &endpoint.url());
    world.set("PATH", &world.text_path("../bin"));
    let mut terminal = world.terminal(&counter(), &[]);
    terminal.send("/voice", "no program to record with; install one of sox");
    terminal.send("/voice aloud", "no program to speak with; install espeak-ng");
    terminal.send("/voice loudly", "write it as `/voice`");

    program(&world.path("../bin/parec"), "echo 'Connection refused' >&2; exit 1");
    program(&world.path("../bin/arecord"), "exec /bin/cat ../take");
    terminal.send("/voice", READY).press(TALK).wait("(parec: Connection refused; arecord:");
    terminal.wait("voice_recorder").wait(READY);
    world.write("../take", raw(&samples("en", ENGLISH)));
    terminal.press(TALK).wait("› By the second.");
}
