//! Asks a source's `needs` script which packages one version of the code is built with, and fetches them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::regex;

use crate::exec::backend::{Backend, Sandbox};
use crate::exec::worker::protocol::Task;
use crate::model::{Ending, ToolchainError, ToolchainResult};
use crate::support::text::{cause_in, excerpt, shell_word, shorten};
use crate::toolchain::Provider;
use crate::toolchain::source::Request;

/// Returns the folder of each set of packages, by the name of its variable.
pub(super) async fn provide(
    request: &Request<'_>,
    backend: &Backend,
    sandbox: &Sandbox,
    code: &Path,
    env: &BTreeMap<String, String>,
) -> ToolchainResult<Vec<(String, PathBuf)>> {
    let Some(script) = &request.source.needs else { return Ok(Vec::new()) };
    let Provider { fetcher, builder, .. } = request.provider;
    let script = format!("set -eo pipefail\ncd {}\n{script}", shell_word(&code.to_string_lossy()));
    let task = Task { script, env: env.clone(), limits: builder.limits, ..Task::default() };
    let sandbox =
        Sandbox { inputs: [&sandbox.inputs[..], &[code.to_owned()]].concat(), ..sandbox.clone() };
    let output = backend.run(&sandbox, &task).await?;
    if output.ending != Ending::Success {
        let cause = shorten(cause_in(&output.stderr.text), 200);
        return Err(ToolchainError::Unusable(format!("the source's `needs` failed: {cause}")));
    }
    let (arch, mut folders) = (sandbox.system.arch, Vec::new());
    for line in output.stdout.text.lines().filter(|line| !line.trim().is_empty()) {
        let (name, specs) = parse(line)?;
        let entry = fetcher.cache.entry(&format!("needs-{}", specs[0]), &(&specs, arch));
        let installed =
            entry.get_or_make(Box::pin(fetcher.conda_for_builds(&specs, arch, &entry.path))).await;
        // A package that does not exist is no gap in a store, but a commit that cannot be built.
        let installed = installed.map_err(|error| match error {
            ToolchainError::Absent(cause) => ToolchainError::Unusable(cause),
            other => other,
        });
        folders.push((name, installed?.path));
    }
    Ok(folders)
}

fn parse(line: &str) -> ToolchainResult<(String, Vec<String>)> {
    let mut words = line.split_whitespace().map(String::from);
    match (words.next(), Vec::from_iter(words)) {
        (Some(name), specs) if regex!("^[A-Z][A-Z0-9_]*$").is_match(&name) && !specs.is_empty() => {
            Ok((name, specs))
        }
        _ => Err(ToolchainError::Unusable(format!(
            "the source's `needs` printed `{}`; each line has to be like `LLVM llvmdev=19`",
            excerpt(line)
        ))),
    }
}
