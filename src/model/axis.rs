//! Defines the built-in axes of the grid, and the coordinates of one cell.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Error, bail};
use serde::{Deserialize, Serialize, Serializer};

use crate::support::text::{excerpt, not_an_option, shell_word};

/// The values of the axes that a toolchain or a case declares, sorted by name. A plan can hold
/// millions of these, so the strings are reference-counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Axes(Rc<[(Rc<str>, Rc<str>)]>);

impl Axes {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Merges two sets of axes whose names do not overlap.
    pub fn joined(&self, others: &Self) -> Self {
        match (&self.0[..], &others.0[..]) {
            (_, []) => self.clone(),
            ([], _) => others.clone(),
            (own, others) => {
                let mut all = [own, others].concat();
                all.sort();
                Self(all.into())
            }
        }
    }
}

impl From<BTreeMap<String, String>> for Axes {
    fn from(values: BTreeMap<String, String>) -> Self {
        Self(values.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Serialize for Axes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// `Os` and `Oz` are `O2` with some passes left out, so they sort between `O2` and `O3`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
pub enum Level {
    O0,
    O1,
    O2,
    Os,
    Oz,
    O3,
}

impl Level {
    pub const ALL: [Self; 6] = [Self::O0, Self::O1, Self::O2, Self::Os, Self::Oz, Self::O3];
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digit = text.strip_prefix("-O").or(text.strip_prefix('O'));
        Ok(match digit.unwrap_or(text) {
            "0" => Self::O0,
            "1" => Self::O1,
            "2" => Self::O2,
            "3" => Self::O3,
            "s" => Self::Os,
            "z" => Self::Oz,
            _ => bail!("unknown level `{}`; use O0, O1, O2, O3, Os or Oz", excerpt(text)),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };

    /// The architecture that this machine has to emulate.
    pub const FOREIGN: Self = match Self::HOST {
        Self::X86_64 => Self::Aarch64,
        Self::Aarch64 => Self::X86_64,
    };

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The name that Debian and Docker use for this architecture.
    pub fn port(self) -> &'static str {
        match self {
            Self::X86_64 => "amd64",
            Self::Aarch64 => "arm64",
        }
    }

    pub fn triple(self) -> String {
        format!("{self}-unknown-linux-gnu")
    }

    /// `e_machine` in an ELF header.
    pub fn elf_machine(self) -> u8 {
        match self {
            Self::X86_64 => 0x3e,
            Self::Aarch64 => 0xb7,
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "x86_64" | "amd64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            _ => bail!("unknown architecture `{}`; use x86_64 or aarch64", excerpt(text)),
        }
    }
}

pub fn on_off(assertions: bool) -> &'static str {
    if assertions { "on" } else { "off" }
}

/// Refuses a name that conditions or substitutions could not tell from a built-in one.
pub fn check_axis_name(name: &str) -> Result<(), Error> {
    const BUILT_IN: &str =
        "version major opt arch assertions toolchain triple commit series prefix debian";
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier {
        bail!("`{}` cannot name an axis; use a letter, then letters, digits or `_`", excerpt(name));
    }
    if BUILT_IN.split(' ').any(|built_in| built_in == name) {
        bail!("`{name}` is built in; give the axis another name");
    }
    Ok(())
}

/// Where a cell is in the grid.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub case: String,
    pub toolchain: String,
    pub version: String,
    pub opt: Option<Level>,
    pub arch: Arch,
    pub assertions: bool,
    #[serde(default)]
    pub axes: Axes,
}

impl Position {
    /// The arguments that select this cell and no other.
    pub fn selector(&self) -> String {
        self.selector_with(&self.condition())
    }

    pub fn selector_of_any_version(&self) -> String {
        self.selector_with(&self.condition_of_any_version())
    }

    /// The condition that holds for this cell and for no other cell of its case.
    pub fn condition(&self) -> String {
        let (version, terms) = (quoted(&self.version), self.terms().join(" && "));
        format!("{} && version == {version} && {terms}", self.toolchain)
    }

    pub fn condition_of_any_version(&self) -> String {
        format!("{} && {}", self.toolchain, self.terms().join(" && "))
    }

    /// The conditions that distinguish this cell from the others of its case and version.
    pub fn terms(&self) -> Vec<String> {
        let mut terms = Vec::from_iter(self.opt.map(|level| level.to_string()));
        terms.push(self.arch.to_string());
        terms.push(if self.assertions { "asserts" } else { "!asserts" }.to_owned());
        terms.extend(self.axes.iter().map(|(name, value)| format!("{name} == {}", quoted(value))));
        terms
    }

    fn selector_with(&self, condition: &str) -> String {
        format!("{} --only {}", shell_word(&not_an_option(&self.case)), shell_word(condition))
    }
}

pub fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} on {} {}", self.case, self.toolchain, self.version)?;
        if let Some(level) = self.opt {
            write!(out, " {level}")?;
        }
        write!(out, " {}", self.arch)?;
        if self.assertions {
            write!(out, " asserts")?;
        }
        self.axes.iter().try_for_each(|(name, value)| write!(out, " {name}={value}"))
    }
}

/// Lists every combination of one value from each axis.
pub fn combinations(axes: &BTreeMap<String, Vec<String>>) -> Vec<Axes> {
    let mut all = vec![Axes::default()];
    for (name, values) in axes {
        let single = |value: &String| Axes::from(BTreeMap::from([(name.clone(), value.clone())]));
        let singles: Vec<_> = values.iter().map(single).collect();
        all = all.iter().flat_map(|picked| singles.iter().map(|one| picked.joined(one))).collect();
    }
    all
}

pub fn count_combinations(axes: &BTreeMap<String, Vec<String>>) -> usize {
    axes.values().fold(1, |count, values| count.saturating_mul(values.len()))
}
