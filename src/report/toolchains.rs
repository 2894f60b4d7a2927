//! Formats the compilers that are on offer.

use comfy_table::{Table, presets};

use crate::commands::toolchains::{Listing, Offer};
use crate::model::Arch;
use crate::support::text::one_line;

/// The columns of both tables: an architecture, and whether it has assertions.
const KINDS: [(Arch, bool); 4] =
    [(Arch::X86_64, false), (Arch::X86_64, true), (Arch::Aarch64, false), (Arch::Aarch64, true)];

pub fn overview(toolchains: &[Listing]) -> String {
    let row = |Listing { name, builds, .. }: &Listing| {
        let range = |kind| match &versions(builds.iter().filter(|own| is_of(own, kind)))[..] {
            [] => "-".to_owned(),
            [only] => only.clone(),
            all @ [oldest, .., newest] => format!("{oldest}..{newest} ({})", all.len()),
        };
        let cached = versions(builds.iter().filter(|build| build.cached)).len();
        [vec![name.clone()], KINDS.map(range).to_vec(), vec![cached.to_string()]].concat()
    };
    let hint = "`firstbad toolchains NAME` lists each release.";
    format!("{}\n\n{hint}\n", table("toolchain", &["cached"], toolchains.iter().map(row)))
}

pub fn releases(Listing { name, builds, stores }: &Listing) -> String {
    let row = |of_version: &[Offer]| {
        let source = |kind| match of_version.iter().find(|own| is_of(own, kind)) {
            Some(Offer { source, cached: true, .. }) => format!("{source}, cached"),
            Some(Offer { source, needs_build: true, .. }) => format!("{source}, from source"),
            Some(Offer { source, .. }) => (*source).to_owned(),
            None => "-".to_owned(),
        };
        [vec![one_line(&of_version[0].version)], KINDS.map(source).to_vec()].concat()
    };
    let rows = builds.chunk_by(|one, next| one.version == next.version).map(row);
    let more =
        (!stores.is_empty()).then(|| format!("\nA bisect can also use: {}.\n", stores.join(", ")));
    format!("{}\n{}", table(name, &[], rows), more.unwrap_or_default())
}

fn is_of(build: &Offer, kind: (Arch, bool)) -> bool {
    (build.arch, build.assertions) == kind
}

fn versions<'a>(builds: impl Iterator<Item = &'a Offer>) -> Vec<String> {
    let mut versions: Vec<_> = builds.map(|build| one_line(&build.version)).collect();
    versions.dedup();
    versions
}

fn table(first: &str, last: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let kinds = KINDS.map(|(arch, on)| format!("{arch}{}", if on { " asserts" } else { "" }));
    let header = [first].into_iter().chain(kinds.iter().map(String::as_str)).chain(last.to_vec());
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
