//! Finds and reads the file that a task wrote at `%t`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind};

use crate::model::{Measure, OutputFile};

const NAME: &str = "case.tmp";
const MAX_BYTES: u64 = 16 << 20;

/// Returns `%t` itself, or else the last file that was written under that name with an extension.
pub fn find(scratch: &Path) -> Option<PathBuf> {
    let entries = std::fs::read_dir(scratch).ok()?.flatten();
    let named = entries.filter(|own| own.file_name().to_string_lossy().starts_with(NAME));
    let best = named.max_by_key(|own| {
        let changed = own.metadata().and_then(|file| file.modified()).ok();
        (own.file_name() == NAME, changed, own.file_name())
    });
    best.map(|entry| entry.path())
}

pub fn read(scratch: &Path, measure: Measure) -> Option<OutputFile> {
    let path = find(scratch)?;
    let bytes = path.metadata().ok().filter(|file| file.is_file())?.len();
    let is_wanted = measure == Measure::Output && bytes <= MAX_BYTES;
    let contents = is_wanted.then(|| std::fs::read(path).ok()).flatten();
    Some(OutputFile { bytes, text: contents.map(as_text) })
}

fn as_text(contents: Vec<u8>) -> String {
    if let Ok(file) = object::File::parse(&*contents) {
        return sections_of(&file);
    }
    String::from_utf8(contents).unwrap_or_else(|binary| hex_lines(binary.as_bytes()))
}

/// Lists an object's code and data. Comments, notes and debug information, which name the
/// compiler's version, are left out.
fn sections_of(file: &object::File) -> String {
    let mut text = String::new();
    for section in file.sections() {
        use SectionKind::{Debug, DebugString, Metadata, Note, Other, OtherString};
        let name = section.name().unwrap_or_default();
        if matches!(section.kind(), Debug | DebugString | Metadata | Note | Other | OtherString)
            || name.starts_with(".llvm")
        {
            continue;
        }
        let _ = writeln!(text, "section {name}, {} bytes", section.size());
        text += &hex_lines(section.data().unwrap_or_default());
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else { continue };
            let symbol = file.symbol_by_index(index).and_then(|own| own.name()).unwrap_or_default();
            let _ = writeln!(text, "at {offset:#x}: {symbol}{:+}", relocation.addend());
        }
    }
    text
}

fn hex_lines(bytes: &[u8]) -> String {
    bytes.chunks(16).map(|line| hex::encode(line) + "\n").collect()
}
