//! The types in JSON-like data, gathered while it is parsed so that no value is kept.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::budget::{self, clip, counted};

const MAX_DEPTH: usize = 10;
const MAX_KEYS: usize = 200;

/// All the values that were seen at one place in the data.
#[derive(Default)]
pub(crate) struct Schema {
    depth: usize,
    values: u64,
    scalars: Vec<&'static str>,
    objects: u64,
    keys: Vec<(String, Schema)>,
    /// The most keys that one object had.
    widest: usize,
    arrays: u64,
    items: Option<Box<Schema>>,
    /// Whether the data stopped inside the last array or object here.
    is_open: bool,
}

impl Schema {
    /// Writes the types in a notation like TypeScript's. If not all keys fit, outer ones are kept
    /// before inner ones.
    pub fn render(&self, budget: usize) -> String {
        let mut order = Vec::new();
        let mut queue = VecDeque::from([self]);
        while let Some(schema) = queue.pop_front().filter(|_| order.len() < budget) {
            if let Some(items) = &schema.items {
                queue.push_front(items);
            }
            for (key, value) in schema.keys.iter().take(if schema.is_map() { 2 } else { MAX_KEYS })
            {
                order.push((std::ptr::from_ref(value), key));
                queue.push_back(value);
            }
        }
        let order: Vec<_> =
            order.iter().take(budget / 2).map(|(at, key)| (*at, name(key))).collect();
        budget::fit(budget, order.len(), |n| self.write(&order[..n].iter().cloned().collect()))
    }

    /// Whether the keys are ids of like records, of which two say as much as all.
    fn is_map(&self) -> bool {
        let first_key = |index: usize| {
            let (_, value) = &self.keys[index];
            value.keys.first().map(|(key, _)| key)
        };
        let alike = (0..self.keys.len()).filter(|at| {
            first_key(*at).is_some() && first_key(*at) == first_key(self.keys.len() / 2)
        });
        self.keys.len() > 12 && alike.count() * 10 >= self.keys.len() * 9
    }

    /// Writes the types, with only the keys in `shown`. That maps the address of a key's schema to
    /// the key's name.
    fn write(&self, shown: &HashMap<*const Schema, String>) -> String {
        let mut kinds = Vec::new();
        if self.objects > 0 {
            let field = |(_, value): &(String, Schema)| {
                let key = shown.get(&std::ptr::from_ref(value))?;
                let is_optional = value.values + u64::from(self.is_open) < self.objects;
                Some(format!("{key}{}: {}", if is_optional { "?" } else { "" }, value.write(shown)))
            };
            let fields: Vec<String> = self.keys.iter().filter_map(field).collect();
            kinds.push(match (fields.len(), self.widest.max(self.keys.len())) {
                (0, total @ 1..) => format!("{{{}}}", counted(total, "key")),
                (n, total) => format!("{{{}}}", budget::list(&fields, n, total, "key", ", ")),
            });
        }
        if let Some(items) = &self.items {
            let bound = if self.is_open { "at least " } else { "" };
            kinds.push(match (self.arrays, items.values) {
                (_, 0) => "[]".into(),
                (1, length) => format!("[{bound}{length} of {}]", items.write(shown)),
                _ => format!("[{}]", items.write(shown)),
            });
        }
        let has = |kind: &&str| self.scalars.contains(kind);
        let scalars =
            ["string", "number", "integer", "boolean", "…", "null"].into_iter().filter(has);
        kinds.extend(scalars.filter(|kind| *kind != "integer" || !has(&"number")).map(Into::into));
        if kinds.is_empty() { "…".into() } else { kinds.join(" | ") }
    }

    /// The schema of `key`, which is the `position`th of its object. It is `None` for a new key
    /// once there are too many.
    fn of_key(&mut self, key: String, position: usize) -> Option<&mut Schema> {
        // Records mostly repeat their keys in one order.
        let place = if self.keys.get(position).is_some_and(|(known, _)| *known == key) {
            position
        } else if let Some(place) = self.keys.iter().position(|(known, _)| *known == key) {
            place
        } else if self.keys.len() < MAX_KEYS {
            self.keys.push((key, Schema { depth: self.depth + 1, ..Schema::default() }));
            self.keys.len() - 1
        } else {
            return None;
        };
        let (_, schema) = &mut self.keys[place];
        Some(schema)
    }

    fn scalar<E>(&mut self, kind: &'static str) -> Result<(), E> {
        if !self.scalars.contains(&kind) {
            self.scalars.push(kind);
        }
        Ok(())
    }
}

fn name(key: &str) -> String {
    let is_plain =
        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-$@.".contains(c));
    if is_plain { clip(key, 16) } else { format!("\"{}\"", clip(key, 16)) }
}

impl<'de> DeserializeSeed<'de> for &mut Schema {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, data: D) -> Result<(), D::Error> {
        self.values += 1;
        if self.depth < MAX_DEPTH {
            return data.deserialize_any(self);
        }
        data.deserialize_ignored_any(IgnoredAny)?;
        self.scalar("…")
    }
}

impl<'de> Visitor<'de> for &mut Schema {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar("null")
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        self.scalar("boolean")
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        self.scalar("integer")
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        self.scalar("integer")
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        self.scalar("string")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        self.arrays += 1;
        self.is_open = true;
        let depth = self.depth + 1;
        let items =
            self.items.get_or_insert_with(|| Box::new(Schema { depth, ..Schema::default() }));
        while array.next_element_seed(&mut **items)?.is_some() {}
        self.is_open = false;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        self.objects += 1;
        self.is_open = true;
        let mut width = 0;
        while let Some(key) = object.next_key::<String>()? {
            self.widest = self.widest.max(width + 1);
            if let Some(schema) = self.of_key(key, width) {
                object.next_value_seed(schema)?;
            } else {
                object.next_value::<IgnoredAny>()?;
            }
            width += 1;
        }
        self.is_open = false;
        Ok(())
    }
}
