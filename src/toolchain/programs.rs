//! Works out which of a recipe's programs a build has to make.

use std::collections::HashSet;

use super::source::Request;
use crate::matrix::Reducer;

/// Returns those of the source's `programs` that the cases or the toolchain's own commands name.
///
/// A build of a version in the matrix has them all, since it serves any case. So does one for a
/// case that uses `%S`, since that may run a script from its folder.
pub(super) fn needed(request: &Request) -> Vec<String> {
    let Request { provider, target, source, .. } = request;
    let toolchain = target.toolchain;
    if !target.is_revision || source.programs.is_empty() {
        return source.programs.clone();
    }
    let own = [&toolchain.smoke, &toolchain.version_command, &toolchain.assertions_command];
    let mut texts: Vec<String> = own.into_iter().flatten().cloned().collect();
    texts.extend(toolchain.reducers.iter().map(Reducer::program).map(String::from));
    for case in provider.cases.iter().filter(|case| case.is_for(toolchain)) {
        let Ok(contents) = std::fs::read(&case.path) else { return source.programs.clone() };
        texts.push(String::from_utf8_lossy(&contents).into_owned());
        texts.extend(case.lines(toolchain, |_| true).into_iter().map(String::from));
    }
    let is_used =
        |(name, _): &(&String, &String)| texts.iter().any(|own| own.contains(&format!("%{name}")));
    let substituted: Vec<_> =
        toolchain.substitutions.iter().filter(is_used).map(|(_, own)| own.clone()).collect();
    texts.extend(substituted);
    let is_boundary = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    let words: HashSet<_> = texts.iter().flat_map(|text| text.split(is_boundary)).collect();
    let may_run_anything = texts.iter().any(|text| text.contains("%S"));
    let is_needed = |name: &&String| {
        may_run_anything
            || name.split(is_boundary).all(|word| word.is_empty() || words.contains(word))
    };
    source.programs.iter().filter(is_needed).cloned().collect()
}
