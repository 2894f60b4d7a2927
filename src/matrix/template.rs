//! Text with placeholders such as `{version}`, as sources and environments have it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use jiff::civil::Date;
use jiff::fmt::strtime;
use regex::{Captures, Regex, regex};

/// What each placeholder stands for, by name.
pub type Placeholders = BTreeMap<String, String>;

/// `{commit:10}` stands for a value's first characters, and `{date:%Y%m%d}` for a date's spelling.
#[derive(Clone, Debug)]
pub struct Template(pub(super) String);

// `${name}` is matched only so that it can be left to the shell.
fn placeholder_pattern() -> &'static Regex {
    regex!(r"(\$?)\{(\w+)(?::(\d+|%[^{}]*))?\}")
}

impl Template {
    pub(super) fn checked(text: String, axes: &[&str]) -> Result<Self> {
        const BUILT_IN: [&str; 9] = [
            "version",
            "major",
            "series",
            "arch",
            "assertions",
            "commit",
            "date",
            "build",
            "debian",
        ];
        for found in placeholder_pattern().captures_iter(&text).filter(|found| &found[2] == "date")
        {
            if found
                .get(3)
                .is_some_and(|format| strtime::format(format.as_str(), Date::MAX).is_err())
            {
                bail!("`{}` is no spelling of a date; write it like {{date:%Y%m%d}}", &found[0]);
            }
        }
        let template = Self(text);
        let known = [&BUILT_IN[..], axes].concat();
        if let Some(name) = template.names().find(|name| !known.contains(name)) {
            bail!("unknown placeholder `{{{name}}}`; there are {}", known.join(", "));
        }
        Ok(template)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let unescaped =
            placeholder_pattern().captures_iter(&self.0).filter(|found| found[1].is_empty());
        unescaped.filter_map(|found| Some(found.get(2)?.as_str()))
    }

    pub fn uses(&self, name: &str) -> bool {
        self.names().any(|used| used == name)
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// Placeholders with no value stay as they are.
    pub fn fill(&self, values: &Placeholders) -> String {
        let replace = |found: &Captures| {
            let value = values.get(&found[2]).filter(|_| found[1].is_empty())?;
            match found.get(3).map(|format| (format.as_str(), format.as_str().parse())) {
                None => Some(value.clone()),
                Some((_, Ok(length))) => Some(value.chars().take(length).collect()),
                Some((format, Err(_))) => strtime::format(format, value.parse::<Date>().ok()?).ok(),
            }
        };
        let replace_or_keep =
            |found: &Captures| replace(found).unwrap_or_else(|| found[0].to_owned());
        placeholder_pattern().replace_all(&self.0, replace_or_keep).into_owned()
    }
}
