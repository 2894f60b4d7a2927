//! A grid in parts, and the parts put together again.

use serde_json::Value;

use crate::support::{MYCC, Output, Project};

fn project() -> Project {
    let project = Project::new();
    project.sources("[1, 2, 3]", "[{path: 'builds/{version}'}]", "");
    project.script("builds/2/bin/mycc", MYCC).script("builds/3/bin/mycc", MYCC);
    project
        .case("a.mc", "true")
        .case("b.mc", "# XFAIL: version == 2\necho last words; kill -SEGV $$");
    project
}

/// Writes `1.json` and so on, each from a results folder of its own.
fn run_shards(project: &Project, count: usize) -> Vec<Output> {
    let shard = |index| {
        let output = project.run(
            "local",
            &["--shard", &format!("{index}/{count}"), "--results", &format!("results-{index}")],
        );
        project.write(&format!("{index}.json"), &output.stdout);
        output
    };
    (1..=count).map(shard).collect()
}

fn without_figures(output: &Output) -> Vec<Value> {
    let mut cells = output.cells();
    for figure in ["seconds", "cpu_seconds", "peak_bytes"] {
        cells.iter_mut().for_each(|cell| cell[figure] = Value::Null);
    }
    cells
}

#[track_caller]
pub fn assert_three_shards_merge_to_one_run(project: &Project) -> Vec<Output> {
    let shards = run_shards(project, 3);
    let whole = project.run("local", &["--results", "results-whole"]);
    let merged =
        project.firstbad(&["merge", "3.json", "1.json", "2.json", "--json"]).expect(whole.status);
    assert_eq!(without_figures(&merged), without_figures(&whole));
    shards
}

#[test]
fn each_shard_gets_one_compiler_and_the_merge_has_their_logs() {
    let project = project();
    let shards = assert_three_shards_merge_to_one_run(&project);
    assert_eq!(
        shards.iter().map(|shard| shard.column("version")).collect::<Vec<_>>(),
        ["1 1", "2 2", "3 3"]
    );
    project
        .firstbad(&["show", "b.mc", "--only", "version == 3"])
        .expect(0)
        .says(&["--- standard output\nlast words"]);
}

#[test]
fn more_shards_than_cells_still_merge() {
    let project = project();
    let sizes: Vec<_> = run_shards(&project, 7).iter().map(|shard| shard.cells().len()).collect();
    assert_eq!((sizes.iter().sum::<usize>(), sizes.iter().max()), (6, Some(&1)));
    assert_eq!(project.bash("firstbad merge ?.json >/dev/null || echo $?"), "1");
}

#[test]
fn a_missing_repeated_foreign_or_damaged_shard_is_refused_and_nothing_is_recorded() {
    let project = project();
    let shards = run_shards(&project, 2);
    project.write("cut.json", &shards[1].stdout[..200]);
    project.write("newer.json", shards[1].stdout.replacen(r#""format":1"#, r#""format":2"#, 1));
    project.case("a.mc", "false");
    project.write(
        "other.json",
        project.run("local", &["--shard", "2/2", "--results", "other"]).stdout,
    );
    for (files, words) in [
        (&["1.json"][..], &["2/2"][..]),
        (&["1.json", "2.json", "1.json"], &["1.json"]),
        (&["1.json", "other.json"], &["other.json", "plan"]),
        (&["1.json", "cut.json"], &["cut.json", "cut short"]),
        (&["1.json", "newer.json"], &["newer.json", "format 2"]),
    ] {
        project.firstbad(&[&["merge"], files].concat()).expect(2).says(words);
    }
    project.firstbad(&["diff", "1.json", "cut.json"]).expect(2).says(&["cut.json"]);
    assert!(!project.path("results").exists());
    for part in ["0/2", "3/2", "1/0", "1"] {
        project.run("local", &["--shard", part]).expect(2);
    }
}
