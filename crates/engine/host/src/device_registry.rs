//! The devices that are being captured, each once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::HostError;
use gremio_catalog::{Catalog, Device, Places, find};
use gremio_devices::{Capture, Mark, Stream};
use gremio_sys::lock;

use crate::{Devices, Keys};

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("there is no device `{0}`; name it under [devices] in gremio.toml")]
    Unknown(String),
    #[error("the device `{0}` waits for `gremio trust`")]
    Untrusted(String),
    #[error("devices are outside the sandbox, so a trial cannot use them")]
    InTrial,
    #[error(transparent)]
    Start(HostError),
}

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

    pub fn device(&self, name: &str) -> Result<&Device, DeviceError> {
        let device = find(&self.known, name).ok_or_else(|| DeviceError::Unknown(name.into()))?;
        if !device.trusted {
            return Err(DeviceError::Untrusted(name.into()));
        }
        if self.places.hard_limits.is_some() {
            return Err(DeviceError::InTrial);
        }
        Ok(device)
    }

    /// Opens a device as [`Devices::open`] does, without waiting for it to connect.
    pub fn start(&self, name: &str, mark: Option<&Mark>) -> Result<Arc<Stream>, DeviceError> {
        let device = self.device(name)?;
        let mut captures = lock(&self.captures);
        if !captures.contains_key(&device.name) {
            captures.insert(
                device.name.clone(),
                Capture::start(device, &self.places, mark)
                    .map_err(|error| DeviceError::Start(error.into()))?,
            );
        }
        Ok(captures[&device.name].stream.clone())
    }

    pub fn streams(&self) -> Vec<Arc<Stream>> {
        lock(&self.captures).values().map(|capture| capture.stream.clone()).collect()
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
