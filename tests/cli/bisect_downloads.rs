//! Bisecting over releases, daily builds, listed builds and downloads of single commits.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::history::{
    CRASHES, CRASHES_OTHERWISE, History, PASSES, compiler, git_source, time_of,
};
use crate::support::server::{Server, archive};
use crate::support::{Output, Project, text};

/// A compiler's repository, and a server with builds of its commits.
struct Maker {
    project: Project,
    server: Server,
    hashes: Vec<String>,
}

const RELEASES: &str = "{url: 'URL/release/{version}', releases: [ALL]}";
const DAILIES: &str = "{url: 'URL/daily/{date:%Y%m%d}'}";
const COMMITS: &str = "{url: 'URL/commit/{commit}'}";

fn breaking_at(culprit: usize) -> impl Fn(usize) -> &'static str + Clone + Send {
    move |number| if number < culprit { PASSES } else { CRASHES }
}

fn day_of(number: usize) -> jiff::civil::Date {
    let time = jiff::Timestamp::from_second(time_of(number) as i64).unwrap();
    jiff::tz::Offset::UTC.to_datetime(time).date()
}

impl Maker {
    fn new(
        last: usize,
        behaviour: impl Fn(usize) -> &'static str + Clone + Send + 'static,
    ) -> Self {
        Self::publishing(last, behaviour.clone(), move |_, number| Some(behaviour(number)))
    }

    /// Release N.0 is commit N * 500. The daily builds are commits 0, 100 and so on, of which every
    /// tenth is missing. `published` says what a download does, given its folder on the server.
    fn publishing(
        last: usize,
        built: impl Fn(usize) -> &'static str,
        published: impl Fn(&str, usize) -> Option<&'static str> + Send + 'static,
    ) -> Self {
        let project = History::long(last, |number| built(number).to_owned()).project();
        let hashes: Vec<_> =
            project.bash("git -C mycc rev-list --reverse main").lines().map(String::from).collect();
        let mut paths = HashMap::new();
        for (number, hash) in hashes.iter().enumerate() {
            paths.insert(format!("/commit/{hash}"), (number, hash.clone()));
            if number % 100 == 0 && number % 1000 != 300 {
                paths.insert(
                    format!("/daily/{}", day_of(number).strftime("%Y%m%d")),
                    (number, hash.clone()),
                );
            }
            if number % 500 == 0 {
                paths.insert(format!("/release/{}.0", number / 500), (number, hash.clone()));
            }
        }
        let server = Server::start();
        server.generate(move |path| {
            let (number, hash) = paths.get(path)?;
            let behaviour = published(path.split('/').nth(1)?, *number)?;
            let program =
                compiler(&format!("[[ $1 == --commit ]] && exec echo {hash}\n{behaviour}"));
            Some(archive(&[("bin/mycc", &program)]))
        });
        Self { project, server, hashes }
    }

    /// Writes a matrix with these sources, and the git source after them if `has_git`.
    fn offering(&self, sources: &[&str], has_git: bool) -> &Self {
        let releases: Vec<_> =
            (0..=self.hashes.len() / 500).map(|major| format!("{major}.0")).collect();
        let mut all = sources
            .join(", ")
            .replace("URL", &self.server.url)
            .replace("ALL", &releases.join(", "));
        if has_git {
            all += &git_source("").replacen('[', ", ", 1).replace("}]", "}");
        }
        self.project.sources("[0.0]", &format!("[{all}]"), "    commit_command: mycc --commit\n");
        self
    }

    fn bisect(&self, words: &str) -> Output {
        let words: Vec<_> = words.split_whitespace().collect();
        self.project.firstbad(&[&["bisect", "a.mc", "--backend", "local"], &words[..]].concat())
    }

    /// Checks the status and the commits on both sides, and returns the report.
    #[track_caller]
    fn assert_ends(&self, words: &str, status: &str, sides: [usize; 2]) -> Value {
        let output = self.bisect(&format!("{words} --json")).expect(0);
        let report = output.json();
        let names = if report["looking_for"] == "fix" {
            ["last_bad", "first_good"]
        } else {
            ["last_good", "first_bad"]
        };
        let number = |name| self.hashes.iter().position(|hash| report[name]["commit"] == *hash);
        assert_eq!(
            (text(&report["status"]).as_str(), names.map(number)),
            (status, sides.map(Some)),
            "{report}\n{}",
            output.stderr
        );
        let commit = if status == "found" { json!(self.hashes[sides[1]]) } else { Value::Null };
        assert_eq!(report["commit"], commit);
        report
    }
}

fn count(report: &Value, field: &str) -> u64 {
    report[field].as_u64().unwrap()
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn twenty_thousand_commits_take_eleven_builds_or_none() {
    let maker = Maker::new(20_000, breaking_at(12_345));
    maker.offering(&[RELEASES, DAILIES], true);
    // The daily build of commit 12,300 is missing.
    let pair = maker.assert_ends("--good 0.0 --bad 40.0 --no-build", "between", [12_200, 12_400]);
    assert_eq!(
        (count(&pair, "builds"), count(&pair, "downloads")),
        (0, maker.server.downloads() as u64)
    );
    assert_eq!(pair["first_bad"]["id"], day_of(12_400).to_string());
    assert_eq!(pair["range"], format!("{}..{}", maker.hashes[12_200], maker.hashes[12_400]));

    let built = maker.assert_ends("--good 0.0 --bad 40.0 --unguided", "found", [12_344, 12_345]);
    assert!(count(&built, "builds") <= 11 && count(&built, "downloads") == 0, "{built}");

    maker.offering(&[RELEASES, DAILIES, COMMITS], true).project.bash("rm -r cache results");
    let downloaded =
        maker.assert_ends("--good c0 --bad master --unguided", "found", [12_344, 12_345]);
    assert_eq!(count(&downloaded, "builds"), 0);
}

#[test]
fn releases_alone_are_enough_and_the_report_has_a_command_that_checks_them() {
    let maker = Maker::new(4000, breaking_at(1700));
    maker.offering(&[RELEASES], false);
    let report = maker.assert_ends("--good 0 --bad 8", "between", [1500, 2000]);
    assert_eq!((&report["last_good"]["id"], count(&report, "downloads")), (&json!("3.0"), 5));
    let output = maker
        .bisect("--good 0 --bad 8")
        .expect(0)
        .says(&["last good 3.0, first bad 4.0", "git log "]);
    let again =
        maker.project.bash(&format!("{} --json || true", output.stdout.lines().last().unwrap()));
    let cells = &serde_json::from_str::<Value>(&again).unwrap()["cells"];
    assert_eq!([&cells[0]["outcome"], &cells[1]["outcome"]], ["pass", "crash"]);
    maker
        .bisect("--good 5.0 --bad 8.0")
        .expect(1)
        .says(&["at 5.0, the good end showed the failure"]);
    maker.bisect("--good 0.0 --bad 2.0").expect(1).says(&["at 2.0, the bad end passed"]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn with_no_ends_it_goes_back_from_the_newest_release() {
    let regressed = Maker::new(8000, breaking_at(2700));
    regressed.offering(&[RELEASES], false).assert_ends("", "between", [2500, 3000]);
    let fixed =
        Maker::new(8000, |number| if (1200..5200).contains(&number) { CRASHES } else { PASSES });
    let report = fixed.offering(&[RELEASES], false).assert_ends("", "between", [5000, 5500]);
    assert_eq!(report["looking_for"], "fix");
    for behaviour in [PASSES, CRASHES] {
        Maker::new(2000, move |_| behaviour)
            .offering(&[RELEASES], false)
            .bisect("")
            .expect(1)
            .says(&["no older release"]);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn dates_are_ends_and_a_fix_goes_through_every_stage() {
    let maker = Maker::new(2000, |number| if number < 1234 { CRASHES } else { PASSES });
    maker.offering(&[RELEASES, DAILIES, COMMITS], true);
    let words = format!("--bad {} --good {}", day_of(200), day_of(1900));
    maker.assert_ends(&format!("{words} --stop-at dailies"), "between", [1200, 1400]);
    maker.assert_ends(&words, "found", [1233, 1234]);
    maker.assert_ends("--bad 1.0 --good master", "found", [1233, 1234]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_range_is_widened_where_a_finer_stage_disagrees() {
    // Release 2.0 had the bug fixed on its branch, so the releases point to the wrong stretch.
    let published = |folder: &str, number| {
        Some(if folder == "release" && number == 1000 { PASSES } else { breaking_at(640)(number) })
    };
    for sources in [&[RELEASES, DAILIES][..], &[RELEASES]] {
        let maker = Maker::publishing(2000, breaking_at(640), published);
        maker.offering(sources, true).assert_ends("--good 0.0 --bad 4.0", "found", [639, 640]);
    }
}

#[test]
fn a_failure_that_builds_from_git_lack_names_no_commit() {
    let maker = Maker::publishing(1000, |_| PASSES, |_, number| Some(breaking_at(650)(number)));
    let report = maker.offering(&[RELEASES, DAILIES], true).assert_ends(
        "--good 0.0 --bad 2.0",
        "between",
        [600, 700],
    );
    assert!(text(&report["notes"]).contains("do not show the change"), "{report}");
}

#[test]
fn another_crash_among_the_downloads_is_not_this_one() {
    let maker = Maker::new(2000, |number| match number {
        300..1300 => CRASHES_OTHERWISE,
        1650.. => CRASHES,
        _ => PASSES,
    });
    maker.offering(&[RELEASES, DAILIES, COMMITS], true).assert_ends(
        "--good 0.0 --bad 4.0",
        "found",
        [1649, 1650],
    );
}

#[test]
fn the_failure_is_that_of_the_users_bad_end_even_if_no_download_shows_it() {
    let behaviour = |number| match number {
        ..400 => PASSES,
        400..1050 => CRASHES_OTHERWISE,
        1050..1070 => PASSES,
        _ => CRASHES,
    };
    let maker = Maker::publishing(1100, behaviour, move |_, number| {
        (number < 1100).then(|| behaviour(number))
    });
    maker.offering(&[RELEASES, DAILIES], true).assert_ends(
        "--good c0 --bad master",
        "found",
        [1069, 1070],
    );
}

#[test]
fn expired_and_missing_downloads_are_stepped_around_and_builds_fill_the_gap() {
    let exists = |number: usize| number >= 300 && !number.is_multiple_of(7) && number != 777;
    let maker = Maker::publishing(1000, breaking_at(778), move |_, number| {
        exists(number).then(|| breaking_at(778)(number))
    });
    maker.offering(&[COMMITS], true).assert_ends(
        "--good c0 --bad master --no-build",
        "between",
        [776, 778],
    );
    let report = maker.assert_ends("--good c0 --bad master", "found", [777, 778]);
    assert_eq!(count(&report, "builds"), 3);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_servers_error_is_a_fault_and_the_same_command_resumes() {
    let maker = Maker::new(2000, breaking_at(1150));
    maker.offering(&[RELEASES, DAILIES], true).server.fail_under(Some("/daily"));
    maker.bisect("--good 0.0 --bad 4.0 --no-build").expect(3).says(&["503", "resumes"]);
    let before = maker.server.downloads();
    maker.server.fail_under(None);
    let report = maker.assert_ends("--good 0.0 --bad 4.0 --no-build", "between", [1100, 1200]);
    assert_eq!(count(&report, "downloads") as usize, maker.server.downloads() - before);
    assert!(count(&report, "downloads") <= 6, "{report}");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_flaky_failure_is_followed_through_the_stages() {
    const FLAKY: &str = "((SRANDOM % 2)) || kill -ABRT $$";
    let maker = Maker::new(1000, |number| if number < 620 { PASSES } else { FLAKY });
    maker.offering(&[RELEASES, DAILIES, COMMITS], true).assert_ends(
        "--good 0.0 --bad 2.0 --confidence 0.999999",
        "found",
        [619, 620],
    );
}

#[test]
fn an_end_that_no_source_has_lists_the_nearest() {
    let maker = Maker::publishing(2000, breaking_at(900), |folder, number| {
        (folder != "release" || number != 1500).then(|| breaking_at(900)(number))
    });
    let around_the_gap = format!("{} and {}", day_of(200), day_of(400));
    for has_git in [false, true] {
        maker.offering(&[RELEASES, DAILIES], has_git);
        maker.bisect("--good 1.5 --bad 4.0").expect(2).says(&["`1.5`", "1.0 and 2.0"]);
        maker.bisect("--good 0.0 --bad 3.0").expect(2).says(&["no source has 3.0", "2.0 and 4.0"]);
        maker
            .bisect(&format!("--good {} --bad {}", day_of(300), day_of(1500)))
            .expect(2)
            .says(&[&around_the_gap]);
        maker.bisect("--good 4.0 --bad 4").expect(2).says(&["the same build"]);
        for word in ["../../x", "--help", "0001-01-01", "9999-12-31", "build:../x"] {
            maker.bisect(&format!("--good={word} --bad {}", day_of(1500))).expect(2);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn an_index_lists_builds_and_its_commits_lead_into_git() {
    let maker = Maker::new(400, breaking_at(217));
    let source = "{url: 'URL/commit/{build}', index: list.txt}";
    let line = |number: &usize| format!("{0} {0}\r\n", maker.hashes[*number]);
    let sparse: Vec<_> = (0..=400).step_by(20).collect();
    maker.project.write("list.txt", sparse.iter().map(line).collect::<String>());
    let words = format!("--good {} --bad {}", maker.hashes[20], maker.hashes[380]);
    maker.offering(&[source], false).assert_ends(&words, "between", [200, 220]);
    let report = maker.offering(&[source], true).assert_ends(
        "--good c0 --bad master --unguided",
        "found",
        [216, 217],
    );
    assert!(count(&report, "builds") <= 8, "{report}");

    // Two listed builds that are parent and child need no build from git.
    maker
        .project
        .write("list.txt", [0, 100, 216, 217, 300, 400].iter().map(line).collect::<String>());
    maker.assert_ends("--good c0 --bad master --no-build", "found", [216, 217]);
    maker.project.write("list.txt", "a1\n\n../a2\n");
    maker.bisect("--good c0 --bad master").expect(2).says(&["list.txt", "line 3"]);
}

#[test]
fn a_listing_that_comes_in_pages_is_read_whole() {
    let (project, server) = (Project::new().with_own_cache(), Server::start());
    let keys = |range: std::ops::Range<usize>| {
        range.map(|number| format!("<Key>cc-{number}.tgz</Key>")).collect::<String>()
    };
    server.serve("/?prefix=cc", format!("<IsTruncated>true</IsTruncated>{}", keys(1..6)));
    server.serve(
        "/?prefix=cc&marker=cc-5.tgz",
        format!("<IsTruncated>false</IsTruncated>{}", keys(6..13)),
    );
    server.generate(|path| {
        Some(archive(&[("bin/mycc", &compiler(breaking_at(10)(path[1..].parse().ok()?)))]))
    });
    let source = format!(
        r"[{{url: '{0}/{{build}}', index: '{0}/?prefix=cc', index_pattern: 'cc-(?<build>\d+)'}}]",
        server.url
    );
    project.case("a.mc", "").sources("[master]", &source, "");
    let output =
        project.firstbad(&["bisect", "a.mc", "--backend", "local", "--good", "2", "--bad", "12"]);
    output.expect(0).says(&["last good 9, first bad 10", "--versions 'build:9,build:10'"]);
    project.run("local", &["--versions", "build:9,build:10", "a.mc"]).has_outcomes("pass crash");
}

#[test]
fn the_lowest_level_that_fails_is_chosen() {
    const FAILS_WHEN_OPTIMISING: &str =
        "[[ $1 == opt && $2 == 0 ]] && exit 1; [[ $2 == 1 ]] || kill -ABRT $$";
    let maker =
        Maker::new(2000, |number| if number < 700 { PASSES } else { FAILS_WHEN_OPTIMISING });
    maker.offering(&[RELEASES], false).project.case("a.mc", "# RUN: mycc %O");
    maker.project.bash("printf '    level: opt {level}\\nopt: [0, 1, 2, 3]\\n' >> matrix.yaml");
    maker.bisect("--good 0.0 --bad 4.0").expect(0).says(&[
        "fails at O2",
        "last good 1.0, first bad 2.0",
        "O2 &&",
    ]);
}

#[test]
fn compilers_that_are_left_behind_are_dropped_at_the_cap() {
    let maker = Maker::new(1000, breaking_at(333));
    let report = maker.offering(&[COMMITS], true).assert_ends(
        "--good c0 --bad master --unguided --max-disk 1B",
        "found",
        [332, 333],
    );
    assert!(
        count(&report, "downloads") >= 11 && maker.project.cached_toolchains().len() <= 6,
        "{report}"
    );
}

#[test]
fn the_next_download_is_fetched_while_a_slow_case_runs() {
    // Release 2.0 is tested first, and passes only if release 3.0 arrives in the cache meanwhile.
    const WAITS: &str = "until compgen -G \"${0%/*}/../../mycc-3.0-*.json\"; do sleep 0.1; done";
    let maker = Maker::new(2000, |number| match number {
        1000 => WAITS,
        _ => breaking_at(1700)(number),
    });
    maker.offering(&[RELEASES], false).assert_ends("--good 0.0 --bad 4.0", "between", [1500, 2000]);
    let report = maker.assert_ends("--good 2.0 --bad 4.0", "between", [1500, 2000]);
    assert_eq!(count(&report, "downloads"), 0);
}

#[test]
fn archives_are_merged_and_stripped_whether_tar_or_zip() {
    let (project, server) = (Project::new().with_own_cache(), Server::start());
    let program = compiler("source \"${0%/*}/../lib/std\"");
    server.serve(
        "/cc",
        archive(&[("cc-1/cc/bin/mycc", &program), ("cc-1/README", ""), ("cc-1/cc/lib/own", "")]),
    );
    let mut wheel = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    wheel.start_file("std-1/std/lib/std", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut wheel, b"[[ -e ${0%/*}/../lib/own ]]").unwrap();
    server.serve("/std.whl", wheel.finish().unwrap().into_inner());
    let with = |second: &str, strip: usize| {
        let source = format!("[{{url: ['{0}/cc', '{0}/{second}'], strip: {strip}}}]", server.url);
        project.case("a.mc", "").sources("[1]", &source, "").run("local", &[])
    };
    with("std.whl", 2).has_outcomes("pass");
    with("std.whl", 9).has_outcomes("broken").says(&["lower `strip`"]);
    let before = server.downloads();
    with("absent", 2).has_outcomes("broken").says(&["404"]);
    assert_eq!(server.downloads(), before);
}

#[test]
fn finer_builds_can_use_the_release_that_showed_the_failure() {
    let needs_library = format!("[[ $LIBRARY == new ]] || exit 0; {CRASHES}");
    let project = History::breaking(5, 3, &needs_library).project();
    for (release, behaviour, library) in [(0, PASSES, "old"), (4, CRASHES, "new")] {
        project
            .script(&format!("r{release}/bin/mycc"), &compiler(behaviour))
            .write(&format!("r{release}/library"), library);
    }
    let wrapper =
        "{wrappers: {mycc: 'LIBRARY=$(cat $RELEASE/library) exec $PREFIX/bin/mycc \"$@\"'}, git";
    let sources = git_source("")
        .replace("{git", &format!("{{path: 'r{{version}}', releases: [0, 4]}}, {wrapper}"));
    project.sources("[0, 4]", &sources, "");
    project.assert_found(project.locally("bisect a.mc --json --good 0 --bad 4"), 3);
}
