//! Writes the self-contained case that the other commands would run for a file.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::case::Text;
use crate::engine::output::check_output;
use crate::engine::suite::{Suite, SuiteRequest};
use crate::support::files;
use crate::support::progress::Progress;

pub fn import(request: &SuiteRequest, output: &Path, progress: &Progress) -> Result<()> {
    // The case passes through the results folder, and this command has no other use for one.
    let scratch = tempfile::tempdir()?;
    let (results, mut request) = (request.paths.results(), request.clone());
    request.paths.results = Some(scratch.path().to_owned());
    let suite = Suite::load(&request)?;
    check_output(output, &suite, &results, progress)?;
    let [case] = &suite.cases[..] else { bail!("the folder holds several cases; name one file") };
    let toolchain = suite.matrix.toolchains.iter().find(|own| case.is_for(own));
    let toolchain = toolchain.context("no toolchain takes the file; give --toolchain")?;
    let mut text = Text::read(case, toolchain)?;
    if case.directives.toolchains.is_empty() {
        text.replace_directives(&[], &[format!("TOOLCHAIN: {}", toolchain.name)]);
    }
    // A compiler tells the language by the ending.
    let (own, wanted) =
        (case.path.extension().unwrap_or_default(), output.extension().unwrap_or_default());
    ensure!(
        own == wanted || toolchain.claims(&output.to_string_lossy()),
        "--output: the case needs the ending .{}; give it that",
        own.display()
    );
    suite.notes.iter().for_each(|note| progress.say(note));
    files::write_atomically(output, text.whole())?;
    progress.say(format_args!("wrote {}", output.display()));
    Ok(())
}
