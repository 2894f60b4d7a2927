//! The manual's links lead somewhere, and its commands do what it shows.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use regex::regex;

use crate::support::{Output, Project, require_engine};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = walkdir::WalkDir::new(Path::new(REPOSITORY).join("docs"));
    let top = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"]
        .map(|name| Path::new(REPOSITORY).join(name));
    let files = docs.into_iter().map(|entry| entry.unwrap().into_path()).chain(top);
    let pages = files.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap()))
}

/// A block of shell commands, and the block right after it that shows some of their output.
struct Example<'a> {
    commands: &'a str,
    shown: &'a str,
    is_run: bool,
}

fn examples(page: &str) -> impl Iterator<Item = Example<'_>> {
    let blocks = regex!(
        r"(?s)(?<mark><!-- not run: [^\n]+ -->\n)?```sh\n(?<commands>.*?)\n```\n(?:\n```text\n(?<text>.*?)\n```|\n````markdown\n(?<report>.*?)\n````)?"
    );
    blocks.captures_iter(page).map(|found| Example {
        commands: found.name("commands").unwrap().as_str(),
        shown: found.name("text").or(found.name("report")).map_or("", |shown| shown.as_str()),
        is_run: found.name("mark").is_none(),
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchors = |text: String| {
        let headings =
            text.lines().filter_map(|line| line.trim_start_matches('#').strip_prefix(' '));
        let anchor = |heading: &str| {
            regex!(r"[^\w -]").replace_all(heading, "").to_lowercase().replace(' ', "-")
        };
        Vec::from_iter(headings.map(anchor))
    };
    for (page, text) in pages() {
        for link in regex!(r"\]\(([^:)#]*)(?:#([^)]+))?\)").captures_iter(&text) {
            let file =
                if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            let has_heading = |anchor: regex::Match| {
                anchors(fs::read_to_string(&file).unwrap()).contains(&anchor.as_str().to_owned())
            };
            assert!(
                file.exists() && link.get(2).is_none_or(has_heading),
                "{}: {}",
                page.display(),
                &link[0]
            );
        }
    }
}

/// This covers the examples that cannot be run too. An unknown option is refused ahead of `--help`.
#[test]
fn every_example_uses_commands_and_options_that_exist() {
    let project = Project::empty();
    for (_, page) in pages() {
        for commands in examples(&page).map(|example| example.commands.replace("\\\n", "")) {
            for line in
                regex!(r"(?m)^firstbad (.*?)(?: +[>#] .*| -- .*)?$").captures_iter(&commands)
            {
                let words = shlex::split(&line[1]).unwrap();
                Output::of(project.command(&[]).args(words).arg("--help")).expect(0);
            }
        }
    }
}

#[test]
fn the_command_reference_is_the_help() {
    let project = Project::empty();
    let help = |command: &[&str]| {
        Output::of(
            project
                .command(command)
                .arg("--help")
                .env_remove("FIRSTBAD_CACHE")
                .env("COLUMNS", "100"),
        )
        .expect(0)
        .stdout
    };
    let overview = help(&[]);
    let mut page = format!(
        "# Commands\n\nThis page is made from the help. [CONTRIBUTING.md](../../CONTRIBUTING.md#chores) says how to renew it.\n\n```text\n{overview}```\n"
    );
    let lists = overview.split("Options:").next().unwrap();
    for found in regex!(r"(?m)^  (\w+) ").captures_iter(lists) {
        let (name, own) = (&found[1], help(&[&found[1]]));
        let examples = own.split_once("Example").unwrap_or_default().1;
        assert!(examples.contains(&format!("firstbad {name}")), "{name} has no example");
        let _ = write!(page, "\n## {name}\n\n```text\n{own}```\n");
    }
    let page = regex!(r"(?m) +$").replace_all(&page, "");
    let file = Path::new(REPOSITORY).join("docs/reference/commands.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&file, &*page).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == page, "run this test with INSTA_UPDATE=always");
}

/// Leaves out what differs from run to run: measured figures, counts of reuse, and the ids of runs.
fn steady(text: &str) -> String {
    let figures =
        regex!(r"[\d.]+(?: MB|x| times| reused| downloads| probes| runs| s\b)|\d{8}-\d{6}-\w+");
    regex!(" +").replace_all(&figures.replace_all(text, "N"), " ").into_owned()
}

/// Runs a page's examples in order. Status 1 only means that a case fails.
fn follow(page: &str, project: &Project) {
    require_engine();
    let page = fs::read_to_string(Path::new(REPOSITORY).join(page)).unwrap();
    let examples = Vec::from_iter(examples(&page).filter(|example| example.is_run));
    assert!(!examples.is_empty());
    for Example { commands, shown, .. } in examples {
        let firstbad = r#"firstbad() { "$FIRSTBAD" "$@" 2>&1 || (($? == 1)); }"#;
        let firstbad = if commands.contains(" > ") {
            firstbad.replace(" 2>&1", "")
        } else {
            firstbad.to_owned()
        };
        let printed = project.bash(&format!("{firstbad}\n{commands}"));
        for line in shown.lines().flat_map(|line| line.split('…')) {
            assert!(
                steady(&printed).contains(steady(line).trim()),
                "{commands}\ndoes not print\n{line}\nbut\n{printed}"
            );
        }
    }
}

/// Returns a project that has these files of the repository.
fn with_copies(files: &str) -> Project {
    let project = Project::empty();
    project.bash(&format!("for file in {files}; do cp -r '{REPOSITORY}'/$file .; done"));
    project
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and a Docker engine")]
fn the_tutorial_gives_its_report_in_an_empty_folder() {
    follow("docs/tutorial.md", &Project::empty());
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and a Docker engine")]
fn the_examples_of_the_guides_and_the_reference_print_what_they_show() {
    for (page, text) in pages()
        .filter(|(page, _)| !page.ends_with("tutorial.md") && !page.ends_with("benchmarks.md"))
    {
        if examples(&text).any(|example| example.is_run) {
            let needs_matrix = ["README.md", "nightly.md", "toolchains.md"]
                .iter()
                .any(|name| page.ends_with(name));
            let files = if needs_matrix { "matrix.yaml cases" } else { "cases examples" };
            follow(page.to_str().unwrap(), &with_copies(files));
        }
    }
}
