//! Devices: live streams that `gremio.toml` names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cascade::{Named, advice_on_unknown_key, tidy_name};
use crate::fields::{self, Fields, same_key};
use crate::loader::Loader;
use crate::settings::{Texts, keys_of, read_table};
use crate::trust::TrustKind;
use crate::trust::{TrustItem, scripts_named};
use crate::{Origin, Places, Problem, Scope, config};

/// A live stream that an agent can read, watch and perhaps write to.
#[derive(Clone, Debug)]
pub struct Device {
    pub name: String,
    pub origin: Origin,
    /// Until it is trusted, it is not opened.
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
    /// The scheme, which is `mqtt://` or `mqtts://`, and the host. This may hold a password.
    pub url: String,
    pub topic: String,
    pub write_topic: Option<String>,
    pub password_variable: Option<String>,
}

/// The limits of each watch on a device.
#[derive(Clone, Copy, Debug)]
pub struct WatchLimits {
    /// The least time between two wakes.
    pub pause: Duration,
    pub wakes: u64,
    /// The most that a watch may cost, in US dollars.
    pub cost: f64,
}

impl Device {
    /// The key that names its source in `gremio.toml`.
    pub fn kind(&self) -> &'static str {
        match self.source {
            DeviceSource::Serial { .. } => "serial",
            DeviceSource::File(_) => "file",
            DeviceSource::Command(_) => "command",
            DeviceSource::Mqtt(_) => "mqtt",
        }
    }

    /// Its kind and its source, with no password.
    pub fn summary(&self, places: &Places) -> String {
        let source = match &self.source {
            DeviceSource::Serial { path, .. } | DeviceSource::File(path) => places.show(path),
            DeviceSource::Command(line) => line.clone(),
            DeviceSource::Mqtt(broker) => broker.summary(),
        };
        format!("{} {source}", self.kind())
    }

    /// Whether a script that it runs has changed since it was read. A command starts, and starts
    /// again, long after trust was checked, and an agent may have edited the script meanwhile.
    pub fn scripts_changed(&self, places: &Places) -> bool {
        self.scripts != self.scripts_now(places)
    }

    fn scripts_now(&self, places: &Places) -> String {
        let DeviceSource::Command(line) = &self.source else { return String::new() };
        scripts_named(line, &Places { cwd: self.folder.clone(), ..places.clone() })
    }

    fn read(
        name: &str,
        origin: &Origin,
        table: &Fields,
        places: &Places,
    ) -> Result<Self, InvalidDevice> {
        let entry = DeviceEntry::read(table)?;
        let folder = match origin.path.parent() {
            Some(folder) if origin.scope == Scope::Project => folder,
            _ => &places.root,
        };
        let mut device = Self {
            name: tidy_name(name),
            origin: origin.clone(),
            trusted: false,
            source: entry.source(folder, places)?,
            folder: folder.into(),
            limits: WatchLimits {
                pause: Duration::from_secs_f64(number("wake_every", &entry.wake_every)?),
                wakes: number("max_wakes", &entry.max_wakes)? as u64,
                cost: number("max_wake_cost", &entry.max_wake_cost)?,
            },
            scripts: String::new(),
        };
        device.scripts = device.scripts_now(places);
        Ok(device)
    }
}

impl Broker {
    fn summary(&self) -> String {
        let host = self.url.rsplit(['@', '/']).next().unwrap_or_default();
        match &self.password_variable {
            Some(variable) => format!("{} at {host}, sending it ${variable}", self.topic),
            None => format!("{} at {host}", self.topic),
        }
    }
}

/// What is wrong with a device's table, in words that follow its name.
#[derive(Debug, thiserror::Error)]
enum InvalidDevice {
    #[error("has the unknown key `{key}`; {advice}")]
    UnknownKey { key: String, advice: String },
    #[error("needs exactly one of `serial`, `file`, `command` and `mqtt`")]
    NotOneSource,
    #[error("needs a text in quotes for `{0}`")]
    NotText(&'static str),
    #[error("needs a number, 0 or more, for `{0}`")]
    NotNumber(&'static str),
    #[error("needs a broker and a topic, as in mqtt = \"mqtt://localhost:1883/sensors/#\"")]
    NoBrokerOrTopic,
    #[error("cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
}

// The values stay as they are written, since which of them matter depends on the kind of device.
/// A device has one of serial, file, command and mqtt.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
#[schemars(extend("oneOf" = [
    {"required": ["serial"]},
    {"required": ["file"]},
    {"required": ["command"]},
    {"required": ["mqtt"]},
]))]
pub(crate) struct DeviceEntry {
    /// A serial port.
    #[schemars(with = "String")]
    serial: Option<Value>,
    /// A file to follow.
    #[schemars(with = "String")]
    file: Option<Value>,
    /// A shell line, or a list of words.
    #[schemars(with = "Texts")]
    command: Option<Value>,
    /// A broker and a topic: `mqtt://HOST/TOPIC` or `mqtts://USER@HOST:PORT/TOPIC`.
    #[schemars(with = "String")]
    mqtt: Option<Value>,
    /// The serial port's speed.
    #[schemars(with = "u64")]
    baud: Value,
    /// The topic, if the address has none.
    #[schemars(with = "String")]
    topic: Value,
    /// The topic that writes go to.
    #[schemars(with = "String")]
    write_topic: Value,
    /// The variable that holds the broker's password.
    #[schemars(with = "String")]
    password_variable: Value,
    /// The least seconds between a watch's wakes.
    #[schemars(with = "f64", range(min = 0))]
    wake_every: Value,
    /// How often a watch may wake an agent.
    #[schemars(with = "u64")]
    max_wakes: Value,
    /// What a watch may cost, in US dollars.
    #[schemars(with = "f64", range(min = 0))]
    max_wake_cost: Value,
}

impl Default for DeviceEntry {
    fn default() -> Self {
        Self {
            serial: None,
            file: None,
            command: None,
            mqtt: None,
            baud: 115_200.into(),
            topic: Value::Null,
            write_topic: Value::Null,
            password_variable: Value::Null,
            wake_every: 30.into(),
            max_wakes: 20.into(),
            max_wake_cost: 1.into(),
        }
    }
}

impl DeviceEntry {
    fn read(table: &Fields) -> Result<Self, InvalidDevice> {
        let known = keys_of::<Self>();
        for key in table.0.keys() {
            if !known.iter().any(|known| same_key(known, key)) {
                let advice = advice_on_unknown_key(known.iter().map(String::as_str), key);
                return Err(InvalidDevice::UnknownKey { key: key.clone(), advice });
            }
        }
        Ok(read_table(table)?)
    }

    /// Relative paths start at `folder`.
    fn source(&self, folder: &Path, places: &Places) -> Result<DeviceSource, InvalidDevice> {
        match (&self.serial, &self.file, &self.command, &self.mqtt) {
            (Some(port), None, None, None) => Ok(DeviceSource::Serial {
                path: places.absolute(&quoted_text("serial", port)?, folder),
                baud: number("baud", &self.baud)? as u32,
            }),
            (None, Some(file), None, None) => {
                Ok(DeviceSource::File(places.absolute(&quoted_text("file", file)?, folder)))
            }
            (None, None, Some(command), None) => Ok(DeviceSource::Command(shell_line(command)?)),
            (None, None, None, Some(address)) => {
                Ok(DeviceSource::Mqtt(self.broker(&quoted_text("mqtt", address)?)?))
            }
            _ => Err(InvalidDevice::NotOneSource),
        }
    }

    /// The address is not parsed as a URL, where a topic's `#` would start a fragment.
    fn broker(&self, address: &str) -> Result<Broker, InvalidDevice> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("mqtt", address));
        let (host, topic_in_address) = rest.split_once('/').unwrap_or((rest, ""));
        let scheme = match scheme.to_lowercase().as_str() {
            "mqtt" | "tcp" => "mqtt",
            "mqtts" | "ssl" | "tls" => "mqtts",
            _ => return Err(InvalidDevice::NoBrokerOrTopic),
        };
        let topic = optional_text(&self.topic).unwrap_or(topic_in_address.into());
        if host.is_empty() || topic.is_empty() {
            return Err(InvalidDevice::NoBrokerOrTopic);
        }
        Ok(Broker {
            url: format!("{scheme}://{host}"),
            topic,
            write_topic: optional_text(&self.write_topic),
            password_variable: optional_text(&self.password_variable),
        })
    }
}

fn quoted_text(key: &'static str, value: &Value) -> Result<String, InvalidDevice> {
    match value.as_str().map(str::trim) {
        None | Some("") => Err(InvalidDevice::NotText(key)),
        Some(text) => Ok(text.into()),
    }
}

fn optional_text(value: &Value) -> Option<String> {
    Some(fields::text(value)).filter(|text| !text.is_empty())
}

fn shell_line(command: &Value) -> Result<String, InvalidDevice> {
    let Value::Array(words) = command else { return quoted_text("command", command) };
    let words: Vec<String> = words.iter().map(fields::text).collect();
    match shlex::try_join(words.iter().map(String::as_str)) {
        Ok(line) if !line.is_empty() => Ok(line),
        _ => Err(InvalidDevice::NotText("command")),
    }
}

fn number(key: &'static str, value: &Value) -> Result<f64, InvalidDevice> {
    match fields::text(value).replace(',', ".").parse() {
        Ok(number @ 0.0..1e9) => Ok(number),
        _ => Err(InvalidDevice::NotNumber(key)),
    }
}

impl Loader<'_> {
    /// Reads a table of devices by name. Each replaces any of its name that a wider scope has.
    pub fn add_devices(&mut self, origin: &Origin, devices: &Fields) {
        for (name, entry) in &devices.0 {
            let mut device = match Device::read(name, origin, &Fields::of(entry), self.places) {
                Ok(device) => device,
                Err(fault) => {
                    let message = format!("the device `{name}` {fault}");
                    let problem = Problem::warning(&origin.path, "invalid-setting", message);
                    self.problems.push(problem.at(config::line_of(&origin.path, name)));
                    continue;
                }
            };
            let what = format!("has the device `{}`: {}", device.name, device.summary(self.places));
            let content = format!("{entry}{}", device.scripts);
            let item = TrustItem::to_run_unconfined(
                TrustKind::Device,
                origin,
                &what,
                &content,
                self.places,
            );
            device.trusted = item.is_none_or(|item| self.gate.allows(item));
            self.settings.devices.retain(|earlier| earlier.name != device.name);
            self.settings.devices.push(device);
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
