//! Works out which provider each `base_url`, and `GREMIO_API_KEY`, was written for.
//!
//! A wrong guess sends a vendor's key to another server, or a gateway's traffic to the vendor. So
//! where there is a doubt, it is an error that says how to settle it.

use std::collections::BTreeMap;

use gremio_catalog::{Address, Settings};
use gremio_llm::Service;

use crate::models::{Choice, ModelError};

#[derive(Clone, Default)]
pub(crate) struct Owners {
    /// Each address, by the id of its service.
    pub addresses: BTreeMap<&'static str, String>,
    /// The id of the service that `GREMIO_API_KEY` is for.
    pub general_key: Option<&'static str>,
}

impl Owners {
    /// `main` is the model of this run, which a flag may have chosen over the usual one.
    pub fn of(settings: &Settings, main: &Choice) -> Result<Self, ModelError> {
        let main = main.service();
        let usual = settings.usual_model.as_deref().and_then(|id| Choice::named(id, settings).ok());
        let usual = usual.and_then(|choice| choice.service());
        let mut owners =
            Self { general_key: usual.or(main).map(|service| service.id), ..Self::default() };
        for address in &settings.addresses {
            let owner = match &address.model {
                Some(model) => Choice::parse(model).ok().and_then(|choice| choice.service()),
                None => owners.of_lone(address, usual, main)?,
            };
            let Some(owner) = owner else { continue };
            owners.addresses.insert(owner.id, address.url.clone());
            if address.file.is_none() {
                owners.general_key = Some(owner.id);
            }
        }
        Ok(owners)
    }

    /// The owner of an address that has no model beside it.
    fn of_lone(
        &self,
        address: &Address,
        usual: Option<&'static Service>,
        main: Option<&'static Service>,
    ) -> Result<Option<&'static Service>, ModelError> {
        if let Some((id, _)) = self.addresses.iter().find(|(_, url)| **url == address.url) {
            return Ok(Service::find(id));
        }
        let Some(main) = main else { return Ok(usual.filter(|usual| usual.is_self_hosted())) };
        let usual = usual.unwrap_or(main);
        let Some(file) = &address.file else {
            // A provider that has no other address cannot be meant to go without this one.
            let needs_it = main.base_url.is_none() && !self.addresses.contains_key(main.id);
            if usual.id == main.id || needs_it {
                return Ok(Some(main));
            }
            return Err(ModelError::AmbiguousAddress { usual: usual.id, main: main.id });
        };
        if usual.is_self_hosted() {
            return Ok(Some(usual));
        }
        Err(ModelError::AddressWithoutOwner { file: file.to_string(), usual: usual.id })
    }
}
