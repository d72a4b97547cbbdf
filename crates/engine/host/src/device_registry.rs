//! The devices that are being captured, each once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::HostError;
use gremio_catalog::{Catalog, Device, Places, find};
use gremio_devices::{Capture, Mark, Stream};
use gremio_sys::lock;

use crate::{Devices, Keys};

/// Dropping it closes them all.
pub struct DeviceRegistry {
    known: Vec<Device>,
    places: Places,
    captures: Mutex<BTreeMap<String, Capture>>,
}

impl DeviceRegistry {
    pub fn new(catalog: &Catalog, keys: &Keys) -> Self {
        let places =
            Places { variables: keys.scrub(&catalog.places.variables), ..catalog.places.clone() };
        Self { known: catalog.settings.devices.clone(), places, captures: Mutex::default() }
    }

    pub fn device(&self, name: &str) -> Result<&Device, String> {
        let device = find(&self.known, name).ok_or_else(|| {
            format!("there is no device `{name}`; name it under [devices] in gremio.toml")
        })?;
        match (device.trusted, &self.places.hard_limits) {
            (false, _) => Err(format!("the device `{name}` waits for `gremio trust`")),
            (_, Some(_)) => {
                Err("devices are outside the sandbox, so a trial cannot use them".into())
            }
            _ => Ok(device),
        }
    }

    /// As [`Devices::open`], without waiting for it to connect.
    pub fn start(&self, name: &str, mark: Option<&Mark>) -> Result<Arc<Stream>, String> {
        let device = self.device(name)?;
        let mut captures = lock(&self.captures);
        if !captures.contains_key(&device.name) {
            captures.insert(
                device.name.clone(),
                Capture::start(device, &self.places, mark).map_err(|error| error.to_string())?,
            );
        }
        Ok(captures[&device.name].stream.clone())
    }

    pub fn streams(&self) -> Vec<Arc<Stream>> {
        lock(&self.captures).values().map(|it| it.stream.clone()).collect()
    }
}

#[async_trait]
impl Devices for DeviceRegistry {
    async fn open(&self, name: &str, mark: Option<&Mark>) -> Result<Arc<Stream>, HostError> {
        let stream = self.start(name, mark)?;
        stream.settle().await;
        Ok(stream)
    }

    fn close(&self, name: &str) {
        lock(&self.captures).remove(name);
    }
}
