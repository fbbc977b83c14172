//! Field types for the serde structs that describe agents' logs.
//!
//! These formats change between releases of each agent, so a value of an unexpected type is read as
//! absent, and does not make its whole line unreadable.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_NAME_BYTES: usize = 256;

/// Any JSON value, kept as it was written until it is needed. Null counts as absent.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] pub Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// The value's JSON text, which is empty if the value is absent.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn is_object(self) -> bool {
        self.json().starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.json().starts_with('[')
    }

    /// This value if it is present, and otherwise the other one.
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// The content of a string. Any other value gives an empty one.
    pub fn text(self) -> Cow<'a, str> {
        // Output that was cut short can end in half a surrogate pair, which serde_json accepts only
        // when it reads a string as bytes.
        #[derive(Deserialize)]
        struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);

        let quoted = self.json().strip_prefix('"');
        let content = quoted.and_then(|rest| rest.strip_suffix('"'));
        let content = content.unwrap_or_default();
        if !content.contains('\\') {
            return content.into();
        }
        let bytes = serde_json::from_str(self.json()).map(|Bytes(bytes)| bytes);
        String::from_utf8(bytes.unwrap_or_default().into_owned())
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
            .into()
    }

    /// A name or an id: the start of a string, or a number or a boolean as it was written.
    pub fn name(self) -> Cow<'a, str> {
        let name = if self.json().starts_with(['"', '{', '[']) {
            self.text()
        } else {
            self.json().into()
        };
        if name.len() <= MAX_NAME_BYTES {
            return name;
        }
        name[..name.floor_char_boundary(MAX_NAME_BYTES)]
            .to_owned()
            .into()
    }

    /// Whether the value is anything but false, zero or an empty string. `None` if it is absent.
    pub fn flag(self) -> Option<bool> {
        let is_false = || matches!(&*self.name(), "" | "0" | "false" | "False" | "FALSE");
        self.is_present()
            .then(|| self.is_object() || self.is_list() || !is_false())
    }

    pub fn is_true(self) -> bool {
        self.flag() == Some(true)
    }

    /// A whole number, which may be written as a string.
    pub fn integer(self) -> Option<i64> {
        let name = self.name();
        let rounded = || name.trim().parse::<f64>().ok().map(|number| number as i64);
        name.trim().parse().ok().or_else(rounded)
    }

    /// The value as a struct. Any value but an object gives the struct's default.
    pub fn try_object<T: Deserialize<'a> + Default>(self) -> serde_json::Result<T> {
        if self.is_object() {
            serde_json::from_str(self.json())
        } else {
            Ok(T::default())
        }
    }

    /// Like [`Self::try_object`], but an object that repeats a key gives the default too.
    pub fn object<T: Deserialize<'a> + Default>(self) -> T {
        self.try_object().unwrap_or_default()
    }

    /// Visits the items of a list one at a time, so that a long list takes no memory of its own.
    /// Any other value has no items.
    pub fn for_each<T: Deserialize<'a>>(
        self,
        visit: impl FnMut(T) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        if !self.is_list() {
            return Ok(());
        }
        serde_json::Deserializer::from_str(self.json()).deserialize_seq(Items(visit, PhantomData))
    }
}

struct Items<F, T>(F, PhantomData<T>);

impl<'a, T: Deserialize<'a>, F: FnMut(T) -> serde_json::Result<()>> Visitor<'a> for Items<F, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.0)(item).map_err(Error::custom)?;
        }
        Ok(())
    }
}

/// A struct that is read in the same pass as its parent. Any value but an object gives its default.
#[derive(Default)]
pub struct Object<T>(pub T);

impl<'a, T: Deserialize<'a> + Default> Deserialize<'a> for Object<T> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(ObjectVisitor(PhantomData)).map(Self)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

macro_rules! default_for {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<T, E> {
            Ok(T::default())
        })*
    };
}

impl<'a, T: Deserialize<'a> + Default> Visitor<'a> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'a>>(self, members: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, items: A) -> Result<T, A::Error> {
        IgnoredAny::deserialize(SeqAccessDeserializer::new(items)).map(|_| T::default())
    }

    default_for! {
        visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str)
    }
}
