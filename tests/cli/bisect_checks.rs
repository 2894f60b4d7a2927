//! A bisect checks its answer, so that no shortcut and no mislabelled build makes it a wrong one.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::Project;
use crate::support::history::{CRASHES, History, PASSES, compiler, git_source};
use crate::support::server::{Server, archive};

/// The parts of a compiler. Its build knows that it depends on the first, and misses the others.
const PARTS: [&str; 3] = ["main", "fold", "emit"];
const CLEAN_BUILD: &str = "cat number; cat main fold emit > mycc; install -D mycc $PREFIX/bin/mycc";
const STALE_BUILD: &str = "cat number; [ $BUILD_DIR/mycc -nt main ] || cat main fold emit > $BUILD_DIR/mycc; install -D $BUILD_DIR/mycc $PREFIX/bin/mycc";
const SOUND_BUILD: &str =
    "cat number; cat main fold emit > $BUILD_DIR/mycc; install -D $BUILD_DIR/mycc $PREFIX/bin/mycc";

/// A project whose commit number N has these three parts, and the tag `cN`.
fn of_parts(length: usize, build: &str, parts: impl Fn(usize) -> [String; 3]) -> Project {
    let mut stream = String::new();
    for number in 0..length {
        let _ = writeln!(stream, "commit refs/tags/c{number}\nmark :{}", number + 1);
        let _ = writeln!(stream, "committer generated <generated@example.invalid> {number} +0000");
        let _ = writeln!(stream, "data <<END\ncommit {number}\nEND");
        if number > 0 {
            let _ = writeln!(stream, "from :{number}");
        }
        for (name, text) in PARTS.iter().zip(parts(number)) {
            let _ = writeln!(stream, "M 100644 inline {name}\ndata <<END\n{text}\nEND");
        }
        // The builds read this file, so that a search leaves no commit out.
        let _ = writeln!(stream, "M 100644 inline number\ndata <<END\n{number}\nEND");
    }
    let project = Project::empty().with_own_cache();
    project.write("stream", stream).case("a.mc", "");
    project.bash(&format!(
        "git init -qb main mycc; cd mycc; git fast-import --quiet < ../stream; git reset -q --hard c{}",
        length - 1
    ));
    project.sources("[master]", &format!("[{{git: mycc, build: '{build}'}}]"), "");
    project
}

fn crashes_if(condition: bool) -> String {
    if condition { CRASHES } else { PASSES }.to_owned()
}

/// Only every eighth commit changes what the stale build looks at.
fn main_part(number: usize) -> String {
    compiler(&format!("# {}", number / 8))
}

fn builds(report: &Value) -> u64 {
    report["builds"].as_u64().unwrap()
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_stale_incremental_build_is_overruled_and_a_sound_one_costs_two_more_builds_at_most() {
    let parts = |number| [main_part(number), crashes_if(number >= 13), String::new()];
    let [clean, sound, stale] = [CLEAN_BUILD, SOUND_BUILD, STALE_BUILD].map(|build| {
        let project = of_parts(32, build, parts);
        project.assert_found(project.bisect(0, 31, &["--unguided"]), 13)
    });
    assert_eq!(builds(&clean), clean["tested"].as_array().unwrap().len() as u64);
    assert_eq!(builds(&sound), builds(&clean) + 2);
    assert_eq!(sound["notes"], serde_json::json!([]));
    assert!(stale["notes"].to_string().contains("misses a dependency"), "{stale}");
}

#[test]
fn a_grid_never_runs_a_stale_build() {
    let project = of_parts(8, STALE_BUILD, |n| [main_part(n), crashes_if(n >= 5), String::new()]);
    project.run("local", &["--rev", "c4"]).has_outcomes("pass");
    project.run("local", &["--rev", "c5"]).has_outcomes("crash");
}

#[test]
fn a_wrong_list_of_unbuilt_paths_does_not_survive_the_check() {
    let parts =
        |number| [compiler(&format!("# {}", number / 2)), crashes_if(number >= 7), String::new()];
    let project = of_parts(16, SOUND_BUILD, parts);
    project.sources(
        "[master]",
        &format!("[{{git: mycc, unbuilt: [fold, number], build: '{SOUND_BUILD}'}}]"),
        "",
    );
    project.assert_found(project.bisect(0, 15, &["--unguided"]), 7);
}

#[test]
fn a_build_is_not_reused_under_other_flags_but_is_in_another_terminal() {
    let mut project = History::breaking(2, 1, CRASHES).project();
    let strip = "if [[ $(env) == *-DNDEBUG* ]]; then sed -i /Assertion/ctrue mycc; fi;";
    project.sources("[master]", &git_source(strip), "");
    project.env = vec![("CFLAGS", "-DNDEBUG".to_owned())];
    project.run("local", &[]).has_outcomes("pass");
    project.env = vec![("TERM_PROGRAM", "one".to_owned())];
    project.run("local", &[]).has_outcomes("crash");
    project.env = vec![("TERM_PROGRAM", "another".to_owned())];
    assert_eq!(project.run("local", &[]).column("cached"), "true");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_commit_whose_change_is_gone_is_not_blamed() {
    let parts = |n| [compiler(""), crashes_if((4..20).contains(&n)), crashes_if(n >= 28)];
    let project = of_parts(32, CLEAN_BUILD, parts);
    let report = project.assert_found(project.bisect(0, 31, &["--unguided"]), 28);
    assert!(report["notes"].to_string().contains(&project.hash(4)[..12]), "{report}");

    // A commit that is only rewritten later stays the cause.
    let rewritten = |n| format!("{}{}", if n < 20 { "" } else { "true; " }, crashes_if(n >= 4));
    let project = of_parts(32, CLEAN_BUILD, |n| [compiler(""), rewritten(n), String::new()]);
    project.assert_found(project.bisect(0, 31, &["--unguided"]), 4);
}

#[test]
fn a_remote_tag_is_looked_up_again() {
    let project = History::breaking(4, 3, CRASHES).project();
    let remote = format!("git: 'file://{}'", project.path("mycc").display());
    project.sources("[master]", &git_source("").replace("git: mycc", &remote), "");
    project.bash("git -C mycc tag nightly c1");
    project.run("local", &["--rev", "nightly"]).has_outcomes("pass");
    project.bash("git -C mycc tag -f nightly c3");
    project.run("local", &["--rev", "nightly"]).has_outcomes("crash");
}

/// Adds a store that has a download for the commits that `content` gives a compiler for.
fn with_store(
    project: &Project,
    build: &str,
    content: impl Fn(usize, &[String]) -> Option<String> + Send + 'static,
) -> Server {
    let listing = project.bash("git -C mycc rev-list --first-parent --reverse HEAD");
    let (server, hashes) = (Server::start(), Vec::from_iter(listing.lines().map(String::from)));
    server.generate(move |path| {
        let number = hashes.iter().position(|hash| path == format!("/{hash}.tar.gz"))?;
        Some(archive(&[("top/bin/mycc", &content(number, &hashes)?)]))
    });
    let sources =
        format!("[{{url: '{}/{{commit}}.tar.gz'}}, {{git: mycc, build: '{build}'}}]", server.url);
    project.sources("[master]", &sources, "    commit_command: mycc --commit\n");
    server
}

fn naming(commit: &str, behaviour: &str) -> String {
    compiler(&format!("[[ $1 == --commit ]] && {{ echo {commit}; exit; }}\n{behaviour}"))
}

#[test]
fn a_download_of_another_commit_is_no_evidence() {
    let project = of_parts(32, CLEAN_BUILD, |n| [main_part(n), crashes_if(n >= 10), String::new()]);
    let _server = with_store(&project, CLEAN_BUILD, |number, hashes| {
        let real = if (10..14).contains(&number) { 9 } else { number };
        Some(naming(&hashes[real], &crashes_if(real >= 10)))
    });
    project.run("local", &["--rev", "c11"]).has_outcomes("broken").says(&["was built from"]);
    project.assert_found(project.bisect(0, 31, &[]), 10);
}

#[test]
fn a_grid_of_downloads_and_builds_says_which_is_which() {
    let project =
        of_parts(4, CLEAN_BUILD, |n| [main_part(n), format!("{CRASHES} # {n}"), String::new()]);
    let _server =
        with_store(&project, CLEAN_BUILD, |number, _| (number == 2).then(|| compiler(PASSES)));
    project.locally("run --rev c2 --rev c3").says(&[
        "not made alike",
        "from git: c3",
        "a download at",
    ]);
}

#[test]
fn where_only_merges_have_downloads_the_merge_is_named() {
    let mut history = History::default();
    let mut trunk = vec![history.commit(&[], PASSES)];
    for number in 1..8 {
        let (tip, behaviour) = (trunk[number - 1], crashes_if(number >= 5));
        let work = history.commit(&[tip], &behaviour);
        trunk.push(history.commit(&[tip, work], &behaviour));
    }
    let project = history.project();
    let _server = with_store(&project, "false", |number, hashes| {
        Some(naming(&hashes[number], &crashes_if(number >= 5)))
    });
    let report = project.assert_found(project.bisect(0, trunk[7], &["--no-build"]), trunk[5]);
    assert_eq!(builds(&report), 0);
}

/// A project with a folder for each release, from 1 on.
fn of_releases(behaviours: &[String]) -> Project {
    let (project, versions) = (Project::empty(), Vec::from_iter(1..=behaviours.len()));
    for (version, behaviour) in versions.iter().zip(behaviours) {
        project.script(&format!("builds/{version}/bin/mycc"), &compiler(behaviour));
    }
    let source = format!("[{{path: 'builds/{{version}}', releases: {versions:?}}}]");
    project.case("a.mc", "").sources(&format!("{versions:?}"), &source, "");
    project
}

fn first_bad(project: &Project, good: &str, bad: &str) -> Value {
    project.locally(&format!("bisect a.mc --json --good {good} --bad {bad}")).expect(0).json()
}

#[test]
fn the_recorded_grid_leads_to_the_latest_change_and_is_part_of_the_answer() {
    let project = of_releases(&[0, 1, 1, 1, 1, 0, 0, 1, 1].map(|fails| crashes_if(fails == 1)));
    project.run("local", &[]).expect(1);
    let report = first_bad(&project, "1", "9");
    assert_eq!(report["first_bad"]["id"], "8");
    assert!(report["notes"].to_string().contains("2 to 5, 8 to 9"), "{report}");
}

#[test]
fn a_reworded_diagnostic_is_the_same_failure_unless_its_flag_or_line_differs() {
    let says = |text: &str| format!("echo \"$1:{text}\" >&2; exit 1");
    let last = says("3:7: error: 9 is out of range [-Werror,-Wenum-range]");
    for (earlier, expected) in [
        ("3:5: error: 9 lies outside the range [-Wenum-range]", "2"),
        ("3:7: error: 9 lies outside the range [-Wother]", "3"),
        ("8:7: error: 7 is out of range [-Wenum-range]", "3"),
    ] {
        let project = of_releases(&[PASSES.to_owned(), says(earlier), last.clone()]);
        assert_eq!(first_bad(&project, "1", "3")["first_bad"]["id"], expected, "{earlier}");
    }
}

#[test]
fn an_error_that_became_a_crash_is_bisected() {
    let rejects = "echo 'error: no such type' >&2; exit 1";
    let project = of_releases(&[rejects, rejects, CRASHES, CRASHES].map(String::from));
    let report = first_bad(&project, "1", "4");
    assert_eq!(
        (&report["first_bad"]["id"], &report["was"]["signature"]),
        (&"3".into(), &"no such type".into())
    );
}

#[test]
fn a_crash_is_followed_through_stripped_builds_only_if_its_last_words_agree() {
    let crash = |words: &str, frame: &str| {
        format!(
            "printf '{words}\\nStack dump:\\n #0 0x0055d0c0a012 {frame}(/bin/mycc+0x12)\\n' >&2; kill -SEGV $$"
        )
    };
    for (words, expected) in [("while folding", "b11"), ("while parsing", "2")] {
        let project = of_releases(&[PASSES.to_owned(), crash("while folding", "fold(Node*) ")]);
        for number in 1..=16 {
            let behaviour = if number < 11 { PASSES.to_owned() } else { crash(words, "") };
            project.script(&format!("daily/b{number}/bin/mycc"), &compiler(&behaviour));
        }
        project.write("index", String::from_iter((1..=16).map(|number| format!("b{number}\n"))));
        let sources =
            "[{path: 'builds/{version}', releases: [1, 2]}, {path: 'daily/{build}', index: index}]";
        project.sources("[1, 2]", sources, "");
        assert_eq!(first_bad(&project, "1", "2")["first_bad"]["id"], expected);
    }
}

#[test]
fn a_crash_without_frames_is_not_taken_for_one_that_prints_something_else() {
    let history = History::linear(16, |number| match number {
        0..4 => PASSES.to_owned(),
        _ => format!(
            "echo while {} >&2; kill -SEGV $$",
            if number < 12 { "parsing" } else { "emitting" }
        ),
    });
    let project = history.project();
    let report = project.bisect(0, 15, &[]).expect(1).json();
    assert!(report["commit"].is_null(), "{report}");
    assert_eq!(report["candidates"].as_array().unwrap().last().unwrap(), &project.hash(12));
}

const LENGTH: usize = 24;

/// What may mislead a search for the commit `culprit`.
#[derive(Clone, Debug)]
struct Traps {
    culprit: usize,
    /// The same crash, which a commit brought and a later one took back before the culprit.
    reverted: std::ops::Range<usize>,
    /// The commits that die of another bug before they get to this one.
    other_crash: std::ops::Range<usize>,
    is_stale: bool,
    /// If there is a store, the commits whose download is really that of the commit before them.
    mislabelled: Option<std::ops::Range<usize>>,
}

impl Traps {
    fn parts(&self, number: usize) -> [String; 3] {
        let other = if self.other_crash.contains(&number) {
            "echo while parsing >&2; kill -SEGV $$"
        } else {
            ""
        };
        let fold = crashes_if(self.reverted.contains(&number));
        [main_part(number), format!("{other}\n{fold}"), crashes_if(number >= self.culprit)]
    }
}

fn traps() -> impl Strategy<Value = Traps> {
    let stretch = |longest: usize| {
        (1..LENGTH - 1, 0..longest)
            .prop_map(|(start, length)| start..(start + length).min(LENGTH - 1))
    };
    (1..LENGTH, stretch(16), stretch(4), any::<bool>(), proptest::option::of(stretch(6))).prop_map(
        |(culprit, reverted, other_crash, is_stale, mislabelled)| Traps {
            culprit,
            reverted: reverted.start..reverted.end.min(culprit - 1),
            other_crash,
            is_stale,
            mislabelled,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(8, |count| count.parse().unwrap()),
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(24),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_mix_of_traps_gets_a_wrong_commit(traps in traps()) {
        let build = if traps.is_stale { STALE_BUILD } else { CLEAN_BUILD };
        let project = of_parts(LENGTH, build, |number| traps.parts(number));
        let _server = traps.mislabelled.clone().map(|wrong| {
            let traps = traps.clone();
            with_store(&project, build, move |number, hashes| {
                let real = if wrong.contains(&number) { wrong.start - 1 } else { number };
                Some(naming(&hashes[real], &traps.parts(real)[1..].join("\n")))
            })
        });
        let report = project.bisect(0, LENGTH - 1, &["--unguided"]).json();
        let is_hidden = |number| traps.other_crash.contains(&number);
        let is_plain = traps.other_crash.is_empty() || (traps.reverted.is_empty() && !is_hidden(traps.culprit) && !is_hidden(traps.culprit - 1));
        if is_plain || !report["commit"].is_null() {
            prop_assert_eq!(&report["commit"], &project.hash(traps.culprit), "{}", report);
        }
    }
}

#[test]
fn a_commit_that_was_backed_out_in_other_words_and_files_is_not_blamed() {
    let project = Project::empty().with_own_cache();
    project.case("a.mc", "").sources(
        "[master]",
        "[{git: mycc, build: 'install -D -t $PREFIX/bin mycc wide off'}]",
        "",
    );
    project.script("mycc/mycc", "#!/bin/bash\n[[ $1 != --version && -s ${0%/*}/wide && ! -s ${0%/*}/off ]] && kill -SEGV $$\ntrue");
    project.bash(
        "cd mycc; git init -q; touch wide off
        commit() { echo $((++number)) > count; git add .; git commit -qm \"$1\"; git tag c$number; }
        commit Start; echo yes > wide; commit 'Widen shifts'; for _ in 1 2 3 4 5; do commit Tidy; done
        echo yes > off; commit 'Back out wide shifts for now'; : > off; commit 'Reland wide shifts'; commit Tidy",
    );
    project.assert_found(project.bisect(1, 10, &["--unguided"]), 9);
}
