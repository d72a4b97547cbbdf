//! Devices: live streams that `gremio.toml` names.

use std::path::PathBuf;
use std::time::Duration;

use crate::cascade::{Named, tidy_name};
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::trust::{TrustItem, scripts_named};
use crate::{Origin, Places, Problem, Scope, near_misses};

const KINDS: [&str; 4] = ["serial", "file", "command", "mqtt"];
const OPTIONS: [&str; 7] = [
    "baud",
    "topic",
    "write_topic",
    "password_variable",
    "wake_every",
    "max_wakes",
    "max_wake_cost",
];

#[derive(Clone, Debug)]
pub struct Device {
    pub name: String,
    pub origin: Origin,
    /// Until then it is not opened.
    pub trusted: bool,
    pub source: DeviceSource,
    /// Where a command runs: beside a project's settings, or else at the project's root.
    pub folder: PathBuf,
    pub limits: WatchLimits,
    /// A digest of the project's scripts that it runs, as they were when it was read.
    scripts: String,
}

#[derive(Clone, Debug)]
pub enum DeviceSource {
    Serial { path: PathBuf, baud: u32 },
    File(PathBuf),
    Command(String),
    Mqtt(Broker),
}

#[derive(Clone, Debug)]
pub struct Broker {
    /// `mqtt://` or `mqtts://`, and a host. It may hold a password.
    pub url: String,
    pub topic: String,
    pub write_topic: Option<String>,
    pub password_variable: Option<String>,
}

/// Of each watch on a device.
#[derive(Clone, Copy, Debug)]
pub struct WatchLimits {
    pub pause: Duration,
    pub wakes: u64,
    /// In US dollars.
    pub cost: f64,
}

impl Device {
    pub fn kind(&self) -> &'static str {
        KINDS[match self.source {
            DeviceSource::Serial { .. } => 0,
            DeviceSource::File(_) => 1,
            DeviceSource::Command(_) => 2,
            DeviceSource::Mqtt(_) => 3,
        }]
    }

    /// With no password.
    pub fn summary(&self, places: &Places) -> String {
        let what = match &self.source {
            DeviceSource::Serial { path, .. } | DeviceSource::File(path) => places.show(path),
            DeviceSource::Command(line) => line.clone(),
            DeviceSource::Mqtt(it) => {
                let sends =
                    it.password_variable.as_ref().map(|name| format!(", sending it ${name}"));
                format!(
                    "{} at {}{}",
                    it.topic,
                    it.url.rsplit(['@', '/']).next().unwrap_or_default(),
                    sends.unwrap_or_default()
                )
            }
        };
        format!("{} {what}", self.kind())
    }

    /// A command starts, and starts again, long after trust was checked. An agent may have edited its script since.
    pub fn scripts_changed(&self, places: &Places) -> bool {
        self.scripts != self.scripts_now(places)
    }

    fn scripts_now(&self, places: &Places) -> String {
        let DeviceSource::Command(line) = &self.source else { return String::new() };
        scripts_named(line, &Places { cwd: self.folder.clone(), ..places.clone() })
    }

    /// Fails with what is wrong with the entry.
    fn read(name: &str, origin: &Origin, entry: &Fields, places: &Places) -> Result<Self, String> {
        let known = || KINDS.into_iter().chain(OPTIONS);
        if let Some(key) = entry.0.keys().find(|key| !known().any(|it| fields::same_key(it, key))) {
            let fix = near_misses(known(), key)
                .first()
                .map_or("remove it".into(), |near| format!("did you mean `{near}`?"));
            return Err(format!("has the unknown key `{key}`; {fix}"));
        }
        let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| entry.get(kind).is_some()).collect();
        let [kind] = kinds[..] else {
            return Err("needs exactly one of `serial`, `file`, `command` and `mqtt`".into());
        };
        let written = match entry.get(kind) {
            Some(serde_json::Value::Array(words)) if kind == "command" => shlex::try_join(
                words.iter().map(fields::text).collect::<Vec<_>>().iter().map(String::as_str),
            )
            .ok(),
            value => value.and_then(|value| value.as_str()).map(|it| it.trim().into()),
        };
        let written = written
            .filter(|it| !it.is_empty())
            .ok_or(format!("needs a text in quotes for `{kind}`"))?;
        let number = |key: &str, default: f64| match entry.get(key) {
            None => Ok(default),
            Some(_) => entry
                .number(key)
                .filter(|it| (0.0..1e9).contains(it))
                .ok_or(format!("needs a number, 0 or more, for `{key}`")),
        };
        let folder =
            origin.path.parent().filter(|_| origin.scope == Scope::Project).unwrap_or(&places.root);
        let source = match kind {
            "serial" => DeviceSource::Serial {
                path: places.absolute(&written, folder),
                baud: number("baud", 115_200.0)? as u32,
            },
            "file" => DeviceSource::File(places.absolute(&written, folder)),
            "command" => DeviceSource::Command(written),
            _ => DeviceSource::Mqtt(Broker::read(&written, entry)?),
        };
        let limits = WatchLimits {
            pause: Duration::from_secs_f64(number("wake_every", 30.0)?),
            wakes: number("max_wakes", 20.0)? as u64,
            cost: number("max_wake_cost", 1.0)?,
        };
        let mut device = Self {
            name: tidy_name(name),
            origin: origin.clone(),
            trusted: false,
            source,
            folder: folder.into(),
            limits,
            scripts: String::new(),
        };
        device.scripts = device.scripts_now(places);
        Ok(device)
    }
}

impl Broker {
    /// A topic's `#` would be a URL's fragment, so the topic is split off first.
    fn read(written: &str, entry: &Fields) -> Result<Self, String> {
        let (scheme, rest) = written.split_once("://").unwrap_or(("mqtt", written));
        let (host, topic) = rest.split_once('/').unwrap_or((rest, ""));
        let scheme = match &*scheme.to_lowercase() {
            "mqtt" | "tcp" => Some("mqtt"),
            "mqtts" | "ssl" | "tls" => Some("mqtts"),
            _ => None,
        };
        let topic = entry
            .text("topic")
            .or(Some(topic.into()))
            .filter(|it| !it.is_empty() && !host.is_empty());
        let (scheme, topic) = scheme.zip(topic).ok_or(
            "needs a broker and a topic, as in mqtt = \"mqtt://localhost:1883/sensors/#\"",
        )?;
        Ok(Self {
            url: format!("{scheme}://{host}"),
            topic,
            write_topic: entry.text("write_topic"),
            password_variable: entry.text("password_variable"),
        })
    }
}

impl Loader<'_> {
    /// A more specific scope's replaces one of the same name.
    pub fn add_devices(&mut self, origin: &Origin, devices: &Fields) {
        for (name, entry) in &devices.0 {
            match Device::read(name, origin, &Fields::of(entry), self.places) {
                Ok(mut device) => {
                    let what = format!(
                        "has the device `{}`: {}",
                        device.name,
                        device.summary(self.places)
                    );
                    let power = TrustItem::to_run_unconfined(
                        origin,
                        &what,
                        &format!("{entry}{}", device.scripts),
                        self.places,
                    );
                    device.trusted = power.is_none_or(|power| self.gate.allows(power));
                    self.settings.devices.retain(|it| it.name != device.name);
                    self.settings.devices.push(device);
                }
                Err(fault) => {
                    let problem = Problem::warning(
                        &origin.path,
                        "invalid-setting",
                        format!("the device `{name}` {fault}"),
                    );
                    self.problems.push(problem.at(crate::config::line_of(&origin.path, name)));
                }
            }
        }
    }
}

impl Named for Device {
    fn name(&self) -> &str {
        &self.name
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }
}
