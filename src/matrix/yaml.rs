//! Wraps `serde_yaml`, and works around its pitfalls. No other file uses that library.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
};

use crate::support::text::excerpt;

/// The parser's time is quadratic in the nesting of brackets, and it cannot be interrupted.
const MAX_BRACKETS: usize = 10_000;
const MAX_EXPANDED_BYTES: usize = 2 << 20;
const BYTES_PER_NODE: usize = 16;

pub fn read<T: DeserializeOwned>(text: &str) -> Result<T> {
    let brackets = text.matches(['[', '{']).count();
    ensure!(brackets <= MAX_BRACKETS, "it has more than {MAX_BRACKETS} brackets; split it");
    let budget = Cell::new(MAX_EXPANDED_BYTES);
    let audit = Audit(&budget).deserialize(serde_yaml::Deserializer::from_str(text));
    audit.and_then(|()| serde_yaml::from_str(text)).map_err(|error| explained(error, text))
}

/// Adds the likely cause to a parser error whose own message does not show it.
fn explained(error: serde_yaml::Error, text: &str) -> anyhow::Error {
    let line_with = |character| Some(text.lines().position(|line| line.contains(character))? + 1);
    let is_syntax = error.to_string().contains(", while ");
    match (line_with('\t'), line_with('\u{a0}')) {
        _ if error.to_string() == "repetition limit exceeded" => anyhow!(too_large()),
        (Some(line), _) if is_syntax => {
            anyhow!("{error}; line {line} has a tab, so indent it with spaces")
        }
        (_, Some(line)) => {
            anyhow!("{error}; line {line} has a no-break space, so type a plain one")
        }
        _ => error.into(),
    }
}

fn too_large() -> String {
    let limit = bytesize::ByteSize(MAX_EXPANDED_BYTES as u64);
    format!("aliases expand the file past {limit}; use fewer of them")
}

/// Walks a document and keeps nothing. It finds repeated keys, of which the parser would keep
/// the last, and aliases that expand without bound.
#[derive(Clone, Copy)]
struct Audit<'a>(&'a Cell<usize>);

impl Audit<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.0.get().checked_sub(bytes + BYTES_PER_NODE);
        self.0.set(left.ok_or_else(|| E::custom(too_large()))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Audit<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! spend_on_scalars {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $type)?) -> Result<(), E> {
            self.spend(0)
        }
    )*};
}

impl<'de> Visitor<'de> for Audit<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("plain YAML (put a value that starts with `!` in quotes)")
    }

    spend_on_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        let mut is_new = |key: &str| {
            ensure!(seen.insert(key.to_owned()), "the key `{}` is repeated", excerpt(key));
            Ok(key.len())
        };
        while let Some(length) = entries.next_key_seed(Scalar(&mut is_new))? {
            self.spend(length)?;
            entries.next_value_seed(self)?;
        }
        self.spend(0)
    }
}

/// Hands a scalar's text, as it was written, to a parser. Errors get the scalar's line and column.
struct Scalar<F>(F);

impl<'de, T, F: FnOnce(&str) -> Result<T>> DeserializeSeed<'de> for Scalar<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<T, F: FnOnce(&str) -> Result<T>> Visitor<'_> for Scalar<F> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

fn parse<T: FromStr<Err: fmt::Display>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| anyhow!("{error:#}"))
}

/// A value that is read from a scalar's text.
#[derive(Clone, Debug)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Scalar(parse).deserialize(deserializer).map(Self)
    }
}

/// A list that is not empty and has no repeats. One word may stand for a list of one.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: FromStr<Err: fmt::Display> + PartialEq> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

// A bare number with a dot is refused, because the parser has already turned 1.10 into 1.1.
impl<'de, T: FromStr<Err: fmt::Display> + PartialEq> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list in square brackets, with at least one value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<List<T>, E> {
        Ok(List(vec![parse(text).map_err(E::custom)?]))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<List<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<List<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
        const MAX_ITEMS: usize = 10_000;
        let mut list = Vec::new();
        while let Some(Parsed(item)) = items.next_element()? {
            if list.len() == MAX_ITEMS {
                return Err(de::Error::custom(format!("more than {MAX_ITEMS} values")));
            }
            if !list.contains(&item) {
                list.push(item);
            }
        }
        if list.is_empty() {
            return Err(de::Error::invalid_length(0, &self));
        }
        Ok(List(list))
    }
}
