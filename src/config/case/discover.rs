//! Finds and loads the cases that a command line names.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use super::{Case, Directives, Overrides, lit};
use crate::config::matrix::{Matrix, catalog};
use crate::support::digest;
use crate::support::files::is_among;

const MAX_MIB: u64 = 64;
/// How much of a larger file is read, to see whether it has directives.
const START_BYTES: u64 = 64 << 10;
const INPUTS: &str = "Inputs";

/// Loads the cases at `names`, or all cases if there are no names. Also returns an error message
/// for each file that cannot be loaded. Skips `own_folders`, where firstbad keeps its own data.
pub fn find(
    matrix: &Matrix,
    names: &[PathBuf],
    own_folders: &[PathBuf],
    overrides: &Overrides,
) -> Result<(Vec<Case>, Vec<String>)> {
    let (mut cases, mut unreadable) = (BTreeMap::new(), Vec::new());
    ensure!(
        !names.is_empty() || matrix.cases.is_dir(),
        "there is no folder of cases at {}; make it, or set `cases` in the matrix",
        matrix.cases.display()
    );
    let all = [matrix.cases.clone()];
    for name in if names.is_empty() { &all } else { names } {
        let place = Place::find(matrix, name)?;
        let mut count = 0;
        for path in candidates(&place.path, own_folders) {
            let loaded = path.and_then(|path| {
                load(matrix, &place, &path, overrides).with_context(|| shown(&path))
            });
            count += usize::from(!matches!(loaded, Ok(None)));
            match loaded {
                Ok(case) => cases.extend(case.map(|case| (case.name.clone(), case))),
                Err(error) => unreadable.push(format!("{error:#}")),
            }
        }
        ensure!(
            count > 0,
            "no case at {}: a case has a directive such as RUN, or the ending of a toolchain of the matrix",
            shown(&place.path)
        );
    }
    ensure!(!cases.is_empty(), unreadable.join("\n"));
    Ok((cases.into_values().collect(), unreadable))
}

/// Every case under the cases folder that can be read.
pub fn readable(matrix: &Matrix, own_folders: &[PathBuf]) -> Vec<Case> {
    let Ok(place) = Place::find(matrix, &matrix.cases) else { return Vec::new() };
    candidates(&place.path, own_folders)
        .filter_map(|path| load(matrix, &place, &path.ok()?, &Overrides::default()).ok()?)
        .collect()
}

/// The name under which a case's results are recorded, even if its file is gone.
pub fn name_of(matrix: &Matrix, name: &Path) -> String {
    let found = Place::find(matrix, name).map(|place| place.name(&place.path));
    found.unwrap_or_else(|_| name.to_owned()).to_string_lossy().into_owned()
}

/// Reads the names in a case's TOOLCHAIN lines, which are needed before the matrix is loaded.
pub fn toolchains_named_in(path: &Path) -> Result<Vec<String>> {
    let contents = Contents::read(path, true)?;
    Ok(contents.map(|contents| contents.directives.toolchains).unwrap_or_default())
}

/// A file or folder from the command line.
struct Place {
    path: PathBuf,
    root: PathBuf,
    is_under_cases: bool,
}

impl Place {
    fn find(matrix: &Matrix, name: &Path) -> Result<Self> {
        let found =
            [name.to_owned(), matrix.cases.join(name)].into_iter().find(|path| path.exists());
        let Some(path) = found else {
            bail!("no case or folder `{}`, here or in {}", name.display(), shown(&matrix.cases));
        };
        // A case that is a link keeps its own name, so only its folder is resolved.
        let path = std::path::absolute(path)?;
        let (folder, path) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(file)) if !path.is_dir() => {
                let folder = fs_err::canonicalize(parent)?;
                (folder.clone(), folder.join(file))
            }
            _ => (fs_err::canonicalize(&path)?, fs_err::canonicalize(&path)?),
        };
        let cases = matrix.cases.canonicalize().ok().filter(|cases| folder.starts_with(cases));
        Ok(Self { path, is_under_cases: cases.is_some(), root: cases.unwrap_or(folder) })
    }

    /// A case outside the cases folder is named by its absolute path, which is unique.
    fn name(&self, path: &Path) -> PathBuf {
        let relative = path.strip_prefix(&self.root).ok().filter(|_| self.is_under_cases);
        relative.unwrap_or(path).to_owned()
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(super) fn files_below(
    root: &Path,
    wanted: impl Fn(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<PathBuf>> {
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(move |entry| entry.depth() == 0 || wanted(entry));
    entries.filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => worth_reporting(&error).map(Err),
    })
}

fn worth_reporting(error: &walkdir::Error) -> Option<anyhow::Error> {
    let Some(link) = error.path().filter(|path| path.is_symlink()) else {
        return Some(anyhow!("{error}"));
    };
    // Editors use hidden dangling links as lock files.
    let is_lock = link.file_name().is_some_and(is_hidden);
    let is_harmless = is_lock || error.loop_ancestor().is_some() || is_input(link);
    (!is_harmless).then(|| anyhow!("{}: the link leads nowhere; fix or remove it", shown(link)))
}

fn candidates(root: &Path, own_folders: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf>> {
    files_below(root, |entry| {
        let name = entry.file_name();
        let is_backup = name.as_encoded_bytes().ends_with(b"~");
        !(is_hidden(name) || is_backup || name == INPUTS || is_among(entry, own_folders))
    })
}

fn load(
    matrix: &Matrix,
    place: &Place,
    path: &Path,
    overrides: &Overrides,
) -> Result<Option<Case>> {
    // A toolchain override applies only to a file that is named directly, not to a folder's files.
    let toolchain = overrides.toolchain.clone().filter(|_| place.path == path);
    let is_claimed = matrix.claims(path) || toolchain.is_some();
    let Some(mut contents) = Contents::read(path, is_claimed)? else { return Ok(None) };
    contents.directives.apply_overrides(&Overrides { toolchain, ..overrides.clone() });
    let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&place.root));
    for python in folders.flat_map(|folder| std::fs::read(folder.join(lit::FOLDER_SETTINGS))) {
        contents.directives.add_folder_settings(&String::from_utf8_lossy(&python));
    }
    ensure!(path.to_str().is_some(), "its path is not UTF-8; rename it");
    ensure!(
        is_claimed || !contents.directives.toolchains.is_empty() || has_catalog_ending(path),
        "no toolchain has its ending; add a TOOLCHAIN line, or `extensions` in the matrix"
    );
    let case = Case {
        name: place.name(path).to_string_lossy().into_owned(),
        path: path.to_owned(),
        root: place.root.clone(),
        is_loose: !(place.is_under_cases && matrix.has_cases_folder),
        digest: contents.digest,
        has_byte_order_mark: contents.has_byte_order_mark,
        directives: contents.directives,
    };
    for toolchain in matrix.toolchains.iter().filter(|toolchain| case.is_for(toolchain)) {
        let name = &toolchain.name;
        ensure!(
            case.has_commands(toolchain),
            "it has no RUN line, and `{name}` has no `compile` command; add either"
        );
        let mut axes = case.directives.axes.keys();
        if let Some(axis) = axes.find(|axis| toolchain.axes.contains_key(*axis)) {
            bail!("AXIS: `{axis}` is an axis of `{name}` already; give it another name");
        }
    }
    Ok(Some(case))
}

/// Such a file is a valid case, for a built-in toolchain that this matrix does not use.
fn has_catalog_ending(path: &Path) -> bool {
    let ending = path.extension().and_then(OsStr::to_str);
    ending.and_then(catalog::owner_of_ending).is_some()
}

pub(super) struct Contents {
    directives: Directives,
    digest: String,
    has_byte_order_mark: bool,
}

impl Contents {
    /// Returns `None` if the file is not a case. `is_claimed` means that a toolchain takes the file
    /// even if it has no directive.
    pub(super) fn read(path: &Path, is_claimed: bool) -> Result<Option<Self>> {
        let file = std::fs::File::open(path)?;
        let is_too_large = file.metadata()?.len() > MAX_MIB << 20;
        let mut bytes = Vec::new();
        file.take(if is_too_large { START_BYTES } else { u64::MAX }).read_to_end(&mut bytes)?;
        let is_wide = matches!(
            bytes[..],
            [0xff, 0xfe, ..]
                | [0xfe, 0xff, ..]
                | [0, 0, 0xfe, 0xff, ..]
                | [1..=255, 0, 1..=255, 0, 1..=255, 0, ..]
                | [0, 1..=255, 0, 1..=255, 0, 1..=255, ..]
        );
        if is_too_large || is_wide {
            // Report an error only if the file was meant to be a case.
            bytes.retain(|byte| (1..0x80).contains(byte));
            let text = String::from_utf8_lossy(&bytes);
            if !is_claimed && Directives::parse(&text).is_ok_and(|found| found.is_empty()) {
                return Ok(None);
            }
            ensure!(!is_wide, "it is UTF-16 or UTF-32; save it as UTF-8");
            bail!(
                "it is larger than {MAX_MIB} MiB; move it to {INPUTS} and name it in a small case"
            );
        }
        let text = String::from_utf8_lossy(&bytes);
        let directives = Directives::parse(&text)?;
        let has_byte_order_mark = text.starts_with('\u{feff}');
        let is_case = is_claimed || !directives.is_empty();
        Ok(is_case.then(|| Self {
            directives,
            digest: digest::of_bytes(&bytes),
            has_byte_order_mark,
        }))
    }
}

pub(super) fn is_input(path: &Path) -> bool {
    path.iter().any(|part| part == INPUTS)
}

/// Formats a path relative to the working folder, if it lies below it.
fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = path.strip_prefix(here).ok().filter(|rest| !rest.as_os_str().is_empty());
    relative.unwrap_or(path).display().to_string()
}
