use super::*;
use crate::model::Facts;

fn parse(text: &str) -> Matrix {
    Matrix::parse(text, Path::new("/project")).unwrap()
}

/// The exact release that serves a cell.
fn offer(name: &str, version: &str, arch: Arch, assertions: bool) -> Option<String> {
    let matrix = parse(&format!("toolchains: {{{name}: {{versions: [{version}]}}}}"));
    let toolchain = &matrix.toolchains[0];
    let (label, axes) = (&toolchain.versions[0], &Default::default());
    let facts = Facts {
        toolchain: name,
        label,
        version: label,
        opt: None,
        arch,
        assertions,
        axes,
        features: &[],
    };
    let mut sources = toolchain.sources.iter().filter(|source| source.is_by_version());
    sources.find_map(|source| source.offer(&facts)).map(String::from)
}

#[test]
fn every_catalog_entry_is_valid_and_complete() {
    for name in catalog::names() {
        let matrix = parse(&format!("toolchains: {{{name}: {{versions: [1]}}}}"));
        matrix.check_words(&matrix.vocabulary()).unwrap();
        let Toolchain { program, compile, execute, comment, features, sources, .. } =
            &matrix.toolchains[0];
        assert!([program, compile, execute, comment].iter().all(|own| own.is_some()), "{name}");
        for source in sources {
            assert!(source.lacks.iter().all(|feature| features.contains(feature)), "{name}");
            // Stores of daily, listed and per-commit builds publish no list of checksums.
            if let (Origin::Url(archive), true) = (&source.origin, source.is_by_version()) {
                let has_checksum = archive.sha256.is_some() || archive.sha256_url.is_some();
                let has_none = ["nightl", "compiler-explorer"]
                    .iter()
                    .any(|store| archive.urls[0].contains(store));
                // No checksum can be pinned for a release that is yet to come.
                let is_listed = source.releases.iter().any(|own| own.list_url().is_some());
                assert!(has_checksum || has_none || is_listed, "{archive:?}");
            }
        }
    }
}

#[test]
fn the_catalog_has_every_llvm_by_its_short_and_its_full_version() {
    for major in 5..=22 {
        let release = offer("llvm", &major.to_string(), Arch::X86_64, false).unwrap();
        assert!(release.starts_with(&format!("{major}.")));
        assert_eq!(offer("llvm", &release, Arch::X86_64, false), Some(release));
    }
}

#[test]
fn one_point_ten_is_not_one_point_one() {
    assert_eq!(offer("julia", "1.10", Arch::X86_64, false).unwrap(), "1.10.4");
    assert_eq!(offer("julia", "1.1", Arch::X86_64, false).unwrap(), "1.1.1");
}

#[test]
fn a_release_build_is_never_offered_as_an_assertion_build() {
    assert_eq!(offer("llvm", "10.0.0", Arch::X86_64, true), None);
    assert_eq!(offer("julia", "1.6", Arch::X86_64, true), None);
    assert_eq!(offer("julia", "0.7", Arch::Aarch64, false), None);
}

#[test]
fn axes_have_defaults_and_other_spellings() {
    let bare = parse("toolchains: {llvm: {versions: [master, 10, 9]}}");
    assert_eq!(bare.levels, [Level::O2]);
    assert_eq!((bare.arches, bare.assertions), (vec![Arch::HOST], None));
    assert_eq!(bare.toolchains[0].versions, ["9", "10", "master"]);
    let spelt = parse(
        "toolchains: {llvm: {versions: [9]}}\nopt: [3, -Os, O3]\narch: [arm64, amd64]\nassertions: true\nlimits: {timeout: 90}",
    );
    assert_eq!((spelt.levels, spelt.assertions), (vec![Level::Os, Level::O3], Some(vec![true])));
    assert_eq!(spelt.arches, [Arch::Aarch64, Arch::X86_64]);
    assert_eq!(spelt.limits.timeout.as_secs(), 90);
}

#[test]
fn a_template_leaves_the_shells_braces_alone() {
    let values = [("version", "1.2"), ("commit", "abcdef")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let filled =
        Template("{version} ${version} {commit:3} {a,b} {other}".to_owned()).fill(&values.into());
    assert_eq!(filled, "1.2 ${version} abc {a,b} {other}");
}

#[test]
fn a_date_can_be_spelled_in_any_order() {
    let values = [("date".to_owned(), "2024-03-09".to_owned())];
    let filled = Template("{date}/{date:%Y%m%d}/{date:%d.%m.%y}".to_owned()).fill(&values.into());
    assert_eq!(filled, "2024-03-09/20240309/09.03.24");
}

#[test]
fn a_key_that_does_not_fit_its_source_is_refused() {
    for (source, complaint) in [
        ("url: 'x/{build}'", "needs an `index`"),
        ("url: x, index: list", "has to use {build}"),
        ("url: 'x/{build}', index: list, index_pattern: x", "needs a group"),
        ("url: 'x/{date:%H}'", "no spelling of a date"),
        ("path: x, strip: 1", "`strip` belongs to a `url`"),
        ("url: x, unbuilt: [docs]", "`unbuilt` belongs to a `git`"),
        ("git: x, submodules: some", "true, false or a list"),
    ] {
        let text = format!("toolchains: {{cc: {{versions: [1], sources: [{{{source}}}]}}}}");
        let error = format!("{:#}", Matrix::parse(&text, Path::new("/")).unwrap_err());
        assert!(error.contains(complaint), "{source}: {error}");
    }
}
