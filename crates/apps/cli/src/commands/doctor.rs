//! `gremio doctor`

use std::sync::Arc;

use gremio_catalog::{Catalog, Places};
use gremio_host::environments::{Checkup, ProgramState, ScriptState};
use gremio_host::{Choice, Keys, Models};
use gremio_llm::{SERVICES, Service};
use gremio_session::voice::{Microphone, Speaker, Transcriber};
use serde_json::json;

use crate::failure::{Exit, Result};
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let places = &catalog.places;
    let keys = Keys::load(&catalog.places);
    let checkup = setup::block_on(async { Ok(Checkup::of(&catalog, &keys).await) })?;
    let models = Models::new(keys.clone(), &catalog.settings, None);
    let model = models.as_ref().ok().map(|models| models.main.id());
    let model_fix = models.as_ref().ok().and_then(|models| model_fix(models, &catalog));
    let settings_error = catalog.settings_error.as_ref().map(ToString::to_string);
    let error = settings_error.or(models.as_ref().err().map(|error| error.to_string()));
    let key = |service: &Service| match &models {
        Ok(models) => models.key_source(service),
        Err(_) => keys.variable(service).or(keys.is_stored(service).then_some("stored")),
    };
    let mut waiting = catalog.trust_items();
    waiting.retain(|item| !catalog.trust.covers(item));
    let recorder = Microphone::find(&catalog).map(|microphone| microphone.name().to_string());
    let speaker = Speaker::find(&catalog).map(|speaker| speaker.name().to_string());
    let transcriber = (cfg!(feature = "local") || catalog.settings.voice.url.is_some())
        .then(|| Transcriber::new(&catalog, Arc::new(embedded::models())).describe());
    let lacking = [&recorder, &speaker].into_iter().filter_map(|found| found.as_ref().err());
    let mut lacking: Vec<String> = lacking.map(ToString::to_string).collect();
    if transcriber.is_none() {
        lacking.push("this build has no Whisper; set voice_url".into());
    }
    let recorder = recorder.ok();
    let speaker = speaker.ok();
    let exit = if error.is_some() { Exit::Usage } else { Exit::Done };

    if arguments.json {
        let providers: Vec<_> =
            SERVICES.iter().map(|service| json!({"id": service.id, "key": key(service)})).collect();
        screen::json(&json!({
            "sandbox": {"backend": checkup.sandbox, "caveat": checkup.caveat},
            "runtimes": checkup.programs,
            "model": model,
            "model_fix": model_fix,
            "providers": providers,
            "voice": {
                "transcriber": transcriber,
                "recorder": recorder,
                "speaker": speaker,
                "problems": lacking,
            },
            "settings_error": error,
            "waiting_for_trust": waiting,
            "scripts": checkup.scripts,
        }));
        return Ok(exit);
    }
    screen::line(&format!("Sandbox: {}", checkup.sandbox));
    if let Some(caveat) = &checkup.caveat {
        screen::line(&format!("  {caveat}"));
    }
    screen::line(&format!("Model: {}", model.as_deref().unwrap_or("none")));
    if let Some(error) = &error {
        screen::line(&format!("  error: {error}"));
    }
    if let Some(fix) = &model_fix {
        screen::line(&format!("  {fix}"));
    }
    let keyed: Vec<String> = SERVICES
        .iter()
        .filter_map(|service| Some(format!("{} ({})", service.id, key(service)?)))
        .collect();
    screen::line(&if keyed.is_empty() {
        "Keys: none; `gremio login` stores one".into()
    } else {
        format!("Keys: {}", keyed.join(", "))
    });
    let [by, recorder, speaker] =
        [transcriber, recorder, speaker].map(|part| part.unwrap_or("none".into()));
    screen::line(&format!("Voice: {by}; recorder: {recorder}; speaker: {speaker}"));
    for problem in &lacking {
        screen::line(&format!("  {problem}"));
    }
    screen::line(if waiting.is_empty() {
        "Trust: nothing is waiting"
    } else {
        "Trust: these wait for `gremio trust`"
    });
    for item in &waiting {
        screen::line(&format!("  {} {}", places.show(&item.path), item.what));
    }
    screen::line("\nRuntimes:");
    for program in &checkup.programs {
        screen::line(&runtime(program, places));
    }
    for scripts in checkup.scripts.chunk_by(|a, b| a.skill == b.skill) {
        screen::line(&format!("\nScripts of {}:", scripts[0].skill));
        for script in scripts {
            show(script, places);
        }
    }
    Ok(exit)
}

/// What stands between the main model and real work. It asks no server.
fn model_fix(models: &Models, catalog: &Catalog) -> Option<String> {
    let hosted = "set a provider's key or GREMIO_MODEL (see `gremio models`)";
    match &models.main {
        Choice::Remote { .. } | Choice::Added { .. } => {
            models.connect_to(&models.main).err().map(|error| error.to_string())
        }
        Choice::Embedded(_) if !cfg!(feature = "local") => {
            Some(format!("this build has no embedded model; {hosted}"))
        }
        Choice::Embedded(name) if embedded::on_disk(name, catalog).is_none() => Some(format!(
            "it is not on this machine; run `gremio models download {name}`, or for real \
             work {hosted}"
        )),
        Choice::Embedded(_) => {
            (!models.is_chosen()).then(|| format!("it is for small jobs; for real work {hosted}"))
        }
    }
}

fn runtime(ProgramState { name, path, version, fix }: &ProgramState, places: &Places) -> String {
    let state = version.as_deref().unwrap_or(if path.is_some() { "broken" } else { "missing" });
    let details: Vec<String> =
        path.iter().map(|path| places.show(path)).chain(fix.clone()).collect();
    format!("  {name:<7} {state:<9} {}", details.join(": "))
}

fn show(script: &ScriptState, places: &Places) {
    let decision = script.interpreter.as_ref().zip(script.reason.as_ref());
    screen::line(&match decision {
        Some((_, reason)) if !script.environments.is_empty() => {
            format!("  {}: its own environment, {reason}", script.script)
        }
        Some((interpreter, reason)) => {
            format!("  {}: {}, since {reason}", script.script, places.show(interpreter.as_ref()))
        }
        None => format!("  {}: cannot run", script.script),
    });
    for environment in &script.environments {
        let state = if environment.built { "built" } else { "not built yet" };
        let packages = Some(environment.packages.join(", ")).filter(|list| !list.is_empty());
        let packages = packages.unwrap_or("no packages".into());
        screen::line(&format!("    {} ({state}): {packages}", places.show(&environment.path)));
    }
    if let Some(problem) = &script.problem {
        screen::line(&format!("    error: {problem}"));
    }
}
