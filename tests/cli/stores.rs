//! The catalog's entries, against a server on loopback that has the layout of each maker's store.
#![cfg(target_arch = "x86_64")]

use serde_yaml::{Mapping, Value};

use crate::support::server::{Server, archive, sha256};
use crate::support::{Output, Project};

const RUST: &str = include_str!("../../images/rust/toolchain.yaml");
const LLVM: &str = include_str!("../../images/llvm/toolchain.yaml");
const CLANG: &str = include_str!("../../images/clang/toolchain.yaml");
const GCC: &str = include_str!("../../images/gcc/toolchain.yaml");

fn project() -> Project {
    Project::empty().with_own_cache()
}

/// Writes out the files that an entry includes, since they name the makers' hosts too.
fn with_included(entry: &str) -> String {
    let mut entry: Value = serde_yaml::from_str(&entry.replace("!script ", "script:")).unwrap();
    let mut sources = Vec::new();
    for source in entry["sources"].as_sequence().unwrap() {
        let mut own = source.as_mapping().unwrap().clone();
        let Some(path) = own.remove("include") else {
            sources.push(source.clone());
            continue;
        };
        let path = format!("{}/images/{}", env!("CARGO_MANIFEST_DIR"), path.as_str().unwrap());
        let text = std::fs::read_to_string(path).unwrap().replace("!script ", "script:");
        for mut included in serde_yaml::from_str::<Vec<Mapping>>(&text).unwrap() {
            included.extend(own.clone());
            sources.push(included.into());
        }
    }
    entry["sources"] = sources.into();
    serde_yaml::to_string(&entry).unwrap().replace("script:", "!script ")
}

/// The catalog's own entry, with its makers' hosts turned into the server. A bisect looks at every
/// source, so it needs a `name` that is not the catalog's, or the real stores would be added.
fn catalog_at(server: &Server, name: &str, entry: &str, versions: &str) -> String {
    let hosts = regex::Regex::new(r"https://[\w.-]+").unwrap();
    let entry = with_included(entry);
    let entry = hosts.replace_all(&entry, &server.url).replace('\n', "\n    ");
    format!("arch: x86_64\ntoolchains:\n  {name}:\n    versions: {versions}\n    {entry}\n")
}

#[test]
fn julias_releases_and_nightlies_are_found_in_its_makers_layout() {
    let (server, project) = (Server::start(), project());
    let julia = |word: &str| {
        archive(&[(
            "julia-x/bin/julia",
            &format!("#!/bin/sh\ncase $3 in *assertsbuild*) exit 2;; esac; echo {word}"),
        )])
    };
    let checksums = format!(
        "{0:064}  julia-0.7.0-mac64.dmg\n{1}  julia-0.7.0-linux-x86_64.tar.gz\n",
        0,
        sha256(&julia("old"))
    );
    server.serve("/bin/checksums/julia-0.7.0.sha256", checksums);
    server.serve("/bin/linux/x64/0.7/julia-0.7.0-linux-x86_64.tar.gz", julia("old"));
    let nightly = "/bin/linux/x86_64/julia-latest-linux-x86_64.tar.gz";
    server.serve(nightly, julia("old"));
    let matrix = catalog_at(
        &server,
        "julia",
        include_str!("../../images/julia/toolchain.yaml"),
        "[0.7, master]",
    );
    project.write("matrix.yaml", &matrix).case("a.jl", "# STDOUT: old");

    let first = project.run("local", &[]).has_outcomes("pass pass");
    assert_eq!(first.cells()[1]["digest"], format!("sha256:{}", sha256(&julia("old"))));
    let downloads = server.downloads();
    assert_eq!(project.run("local", &[]).column("cached"), "true true");
    assert_eq!(server.downloads(), downloads);
    server.serve(nightly, julia("new"));
    project.run("local", &[]).has_outcomes("pass wrong-result");

    let commit = project
        .write("julia/VERSION", "1.13.0-DEV\n")
        .bash("cd julia; git init -q; git add .; git commit -qm first; git rev-parse HEAD");
    server.serve(
        &format!("/bin/linux/x86_64/1.13/julia-{}-linux-x86_64.tar.gz", &commit[..10]),
        julia("1.13"),
    );
    project.write(
        "matrix.yaml",
        matrix.replace(&format!("{}/JuliaLang/julia.git", server.url), "julia"),
    );
    assert_eq!(
        project
            .case("a.jl", "")
            .run("local", &["--rev", "HEAD"])
            .has_outcomes("pass")
            .column("release"),
        "1.13"
    );
}

#[test]
fn llvms_releases_and_assertion_builds_are_found_in_their_makers_layout() {
    let (server, project) = (Server::start(), project());
    let release = archive(&[
        ("clang+llvm-9.0.0/bin/opt", "#!/bin/sh\necho Optimized build."),
        ("clang+llvm-9.0.0/bin/lli", "#!/bin/sh"),
    ]);
    let checked = archive(&[
        ("tools/lli", "#!/bin/sh"),
        ("tools/opt", "#!/bin/sh\necho Optimized build with assertions."),
        ("lib/libLLVM.so", ""),
    ]);
    // conda-forge has this release too, and would come first.
    let entry = LLVM.replace("releases: [9.0.0, 9.0.1,", "releases: [9.0.1,");
    // Compiler Explorer's would come before Julia's.
    let entry = entry.replace("13.0.1, 14.0.0,", "13.0.1,");
    let mut matrix = catalog_at(&server, "copy", &entry, "[9.0.0, 14]") + "assertions: [off, on]\n";
    let whole = with_included(LLVM);
    for (file, body) in
        [("clang+llvm-9.0.0-x86_64", release), ("LLVM_full_assert.v14.0.6.x86_64", checked)]
    {
        let pattern =
            format!(r"url: https://[\w.-]+(\S+/{}\S+)\s+sha256: (\w+)", regex::escape(file));
        let (_, [path, published]) =
            regex::Regex::new(&pattern).unwrap().captures(&whole).unwrap().extract();
        matrix = matrix.replace(published, &sha256(&body));
        server.serve(path, body);
    }
    project.write("matrix.yaml", matrix).case("a.ll", "; RUN: opt | grep 'with assertions'");
    project
        .run("local", &["--only", "version == 9 || asserts"])
        .has_outcomes("wrong-result unavailable pass");
}

/// A compiler that prints `banner`, makes a program that does nothing, and may crash on `case.*`.
fn stand_in(banner: &str, crashes: bool) -> String {
    let on_the_case = if crashes { "kill -SEGV $$" } else { "exit" };
    format!(
        "#!/bin/bash\n[[ $* == *case.* ]] && {on_the_case}\necho '{banner}'\n\
         [[ $2 != -o ]] || install -m 755 /dev/null $3\n"
    )
}

/// Serves a rustc and its standard library, which lie in two archives of one folder.
fn serve_rust(server: &Server, folder: &str, commit: &str, crashes: bool) {
    let rustc = stand_in(&format!("rustc 1.99.0-nightly\ncommit-hash: {commit}"), crashes)
        .replacen('\n', "\n[[ -e ${0%/*}/../lib/rustlib/std ]] || exit 1\n", 1);
    for (component, file, contents) in
        [("rustc", "bin/rustc", rustc.as_str()), ("rust-std", "lib/rustlib/std", "")]
    {
        let name = format!("{component}-nightly-x86_64-unknown-linux-gnu");
        let body = archive(&[(&format!("{name}/{component}/{file}"), contents)]);
        server.serve(&format!("{folder}/{name}.tar.xz"), body);
    }
}

#[test]
fn rusts_nightlies_and_merges_are_found_in_its_makers_layout() {
    let (server, project) = (Server::start(), project());
    let commits = project.bash(
        "git init -qb main rust; cd rust
        for day in 01 02 02 02 03 04; do
            GIT_COMMITTER_DATE=2024-03-${day}T00:00Z git commit -q --allow-empty -m merge
            git rev-parse HEAD
        done",
    );
    let commits: Vec<_> = commits.lines().collect();
    for (number, commit) in commits.iter().enumerate() {
        serve_rust(&server, &format!("/rustc-builds/{commit}"), commit, number >= 2);
        serve_rust(&server, &format!("/rustc-builds-alt/{commit}"), commit, number >= 1);
    }
    for (folder, number) in [("/2024-03-01", 0), ("/2024-03-03", 4), ("/2024-03-04", 5), ("", 5)] {
        serve_rust(&server, &format!("/dist{folder}"), commits[number], number >= 2);
    }
    let matrix = catalog_at(&server, "copy", RUST, "[master]")
        .replace(&format!("{}/rust-lang/rust.git", server.url), "rust");
    project.write("matrix.yaml", &matrix).case("case.rs", "// RUN: rustc %s");
    project.run("local", &[]).has_outcomes("crash");

    let bisect = |good: &str, bad: &str| {
        let ends = ["--good", good, "--bad", bad, "--no-build", "--json"];
        let words = [&["bisect", "case.rs", "--backend", "local"], &ends[..]].concat();
        project.firstbad(&words).expect(0).json()
    };
    assert_eq!(bisect("2024-03-01", "2024-03-04")["commit"], commits[2]);
    project.write("matrix.yaml", matrix + "assertions: on\n");
    assert_eq!(bisect(commits[0], commits[5])["commit"], commits[1]);
}

/// Serves a build with the programs that the install tests of LLVM, clang and GCC run.
fn serve_build(server: &Server, path: &str, has_assertions: bool, crashes: bool) {
    let version = regex::regex!(r"\d+\.\d\.\d").find(path).map_or("23.0.0", |found| found.as_str());
    let mode = if has_assertions { " with assertions, +assertions" } else { "" };
    let program = stand_in(&format!("{version} build{mode}"), crashes);
    let names =
        ["opt", "lli", "clang", "clang++", "gcc", "g++"].map(|name| format!("cc/bin/{name}"));
    server.serve(path, archive(&names.each_ref().map(|name| (name.as_str(), program.as_str()))));
}

fn bucket_listing(keys: &[String]) -> String {
    let entries: String =
        keys.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
    format!("<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>")
}

/// Searches a toolchain's daily builds, and checks the two between which the change lies.
#[track_caller]
fn assert_between(project: &Project, [good, bad]: [&str; 2], sides: [&str; 2]) {
    let ends = ["--good", good, "--bad", bad, "--stop-at", "dailies", "--json"];
    let words = [&["bisect", "case.txt", "--backend", "local"], &ends[..]].concat();
    let report = project.firstbad(&words).expect(0).json();
    assert_eq!([&report["last_good"]["id"], &report["first_bad"]["id"]], sides);
}

/// A project with a catalog's entry, an empty repository in place of its own, and a case for it.
fn project_for(server: &Server, name: &str, entry: &str, version: &str, asserts: bool) -> Project {
    let project = project();
    project.bash("git init -q llvm; git -C llvm commit -q --allow-empty -m first");
    let matrix = catalog_at(server, "copy", entry, &format!("[{version}]"))
        .replace(&format!("{}/llvm/llvm-project.git", server.url), "llvm");
    let program = if name == "llvm" { "opt" } else { name };
    project.write("matrix.yaml", format!("{matrix}assertions: {asserts}\n"));
    project.case("case.txt", format!("# TOOLCHAIN: copy\n# RUN: {program} %s"));
    project
}

#[test]
fn compiler_explorers_assertion_builds_are_found_in_its_layout() {
    for (name, entry, maker, version) in [
        ("llvm", LLVM, "clang", "18.1.0"),
        ("clang", CLANG, "clang", "18.1.0"),
        ("gcc", GCC, "gcc", "14.2.0"),
    ] {
        let server = Server::start();
        let path = format!("/compiler-explorer/opt/{maker}-assertions-{version}.tar.xz");
        serve_build(&server, &path, true, true);
        project_for(&server, name, entry, version, true).run("local", &[]).has_outcomes("crash");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn compiler_explorers_daily_builds_are_found_in_its_layout() {
    for (name, entry, series, asserts) in [
        ("llvm", LLVM, "clang-trunk", false),
        ("llvm", LLVM, "clang-assertions-trunk", true),
        ("clang", CLANG, "clang-trunk", false),
        ("clang", CLANG, "clang-assertions-trunk", true),
        ("gcc", GCC, "gcc-trunk", true),
    ] {
        let server = Server::start();
        let keys = [1, 2, 4, 5].map(|day| format!("opt/{series}-2026030{day}.tar.xz"));
        for (number, key) in keys.iter().enumerate() {
            serve_build(&server, &format!("/compiler-explorer/{key}"), asserts, number >= 2);
        }
        server.serve(&format!("/compiler-explorer?prefix=opt/{series}-2"), bucket_listing(&keys));
        let older = "Linux_x64/clang-llvmorg-13-init-1-gaaaaaaaa-1.tar.xz".to_owned();
        server.serve(CHROMIUM_LISTING, bucket_listing(&[older]));
        let project = project_for(&server, name, entry, "14", asserts);
        assert_between(&project, ["2026-03-01", "2026-03-05"], ["20260302", "20260304"]);
    }
}

const CHROMIUM_LISTING: &str = "/chromium-browser-clang/?prefix=Linux_x64/clang-llvmorg-";

#[test]
fn chromiums_builds_of_clang_are_found_in_its_layout_and_ordered_by_number() {
    let server = Server::start();
    // No release lies between these, so the search downloads none.
    let ids = ["98-init-900-gaaaaaaaa-1", "98-init-1200-gbbbbbbbb-2", "99-init-80-gcccccccc-1"]
        .map(|id| format!("llvmorg-{id}"));
    let mut keys = ids.each_ref().map(|id| format!("Linux_x64/clang-{id}.tar.xz"));
    keys[1] = keys[1].replace("tar.xz", "tgz");
    for (number, key) in keys.iter().enumerate() {
        serve_build(&server, &format!("/chromium-browser-clang/{key}"), false, number >= 2);
    }
    keys.sort();
    server.serve(CHROMIUM_LISTING, bucket_listing(&keys));
    let daily = "opt/clang-trunk-20260301.tar.xz".to_owned();
    server.serve("/compiler-explorer?prefix=opt/clang-trunk-2", bucket_listing(&[daily]));
    let project = project_for(&server, "clang", CLANG, "14", false);
    assert_between(&project, [&ids[0], &ids[2]], [&ids[1], &ids[2]]);
}

fn bisect_locally(project: &Project, case: &str, [good, bad]: [&str; 2], more: &[&str]) -> Output {
    let words = ["bisect", case, "--backend", "local", "--json", "--good", good, "--bad", bad];
    project.firstbad(&[&words, more].concat())
}

#[test]
fn releases_of_julia_that_are_not_pinned_come_from_its_list_and_then_work_offline() {
    let (server, project) = (Server::start(), project());
    let mut list = serde_json::Map::new();
    for version in ["1.11.1", "1.11.2", "1.11.3", "1.11.4", "1.99.0", "1.99.1-rc1"] {
        let name = format!("julia-{version}-linux-x86_64.tar.gz");
        let path = format!("/bin/linux/x64/{}/{name}", &version[..4]);
        let program = stand_in(&format!("julia version {version}"), version > "1.11.2").replacen(
            '\n',
            "\n[[ $* == *assertsbuild* ]] && exit 2\n",
            1,
        );
        let body = archive(&[("julia/bin/julia", &program)]);
        server.serve(
            &format!("/bin/checksums/julia-{version}.sha256"),
            format!("{}  {name}\n", sha256(&body)),
        );
        server.serve(&path, body);
        list.insert(
            version.into(),
            serde_json::json!({"files": [{"url": format!("{}{path}", server.url)}]}),
        );
    }
    server.serve("/bin/versions.json", serde_json::to_vec(&list).unwrap());
    let matrix =
        catalog_at(&server, "copy", include_str!("../../images/julia/toolchain.yaml"), "[1.99]");
    project.write("matrix.yaml", matrix).case("case.jl", "# RUN: julia %s");

    let report =
        bisect_locally(&project, "case.jl", ["1.11.1", "1.11.4"], &["--stop-at", "releases"])
            .expect(0)
            .json();
    assert_eq!([&report["last_good"]["id"], &report["first_bad"]["id"]], ["1.11.2", "1.11.3"]);
    assert_eq!(project.run("local", &[]).has_outcomes("crash").column("release"), "1.99.0");
    server.fail_under(Some("/"));
    project
        .run("local", &["case.jl", "--versions", "1.11.2..1.11.4", "--rerun"])
        .has_outcomes("pass crash crash");
    project.run("local", &["case.jl", "--versions", "1.98"]).has_outcomes("unavailable");
}

#[test]
fn an_unheard_of_release_is_found_in_each_makers_list() {
    let program = |path: &str| archive(&[(path, &stand_in("7.7.7", true))]);
    let (go, zig, rust) =
        (program("go/bin/go"), program("zig/zig"), program("rust/rustc/bin/rustc"));
    let rust_path = "/dist/rust-7.7.7-x86_64-unknown-linux-gnu.tar.gz";
    let zig_path = "/download/7.7.7/zig-x86_64-linux-7.7.7.tar.xz";
    let go_list = format!(
        r#"[{{"files": [{{"filename": "go7.7.7.linux-amd64.tar.gz", "sha256": "{}"}}]}}]"#,
        sha256(&go)
    );
    let zig_list = format!("{{\"tarball\": \"{zig_path}\",\n \"shasum\": \"{}\"}}", sha256(&zig));
    let rust_sum = format!("{} {}", sha256(&rust), &rust_path[6..]);
    let gcc = program("gcc/bin/gcc");
    for (name, command, (path, body), (list, text)) in [
        (
            "go",
            "go",
            ("/go/go7.7.7.linux-amd64.tar.gz", go),
            ("/dl/?mode=json&include=all", go_list),
        ),
        ("zig", "zig", (zig_path, zig), ("/download/index.json", zig_list)),
        (
            "rust",
            "rustc",
            (rust_path, rust),
            ("/manifests.txt", "x/dist/2099-01-01/channel-rust-7.7.7.toml".into()),
        ),
        (
            "gcc",
            "gcc",
            ("/compiler-explorer/opt/gcc-7.7.7.tar.xz", gcc),
            (
                "/compiler-explorer?prefix=opt/gcc-",
                bucket_listing(&["opt/gcc-7.7.7.tar.xz".into()]),
            ),
        ),
    ] {
        let (server, project) = (Server::start(), project());
        server.serve(path, body);
        server.serve(list, text);
        server.serve(&format!("{rust_path}.sha256"), rust_sum.clone());
        let entry = std::fs::read_to_string(format!(
            "{}/images/{name}/toolchain.yaml",
            env!("CARGO_MANIFEST_DIR")
        ));
        let entry =
            regex::regex!(r"(?m)^install_test:.*\n(?: .*\n)*").replace(entry.as_ref().unwrap(), "");
        project.write("matrix.yaml", catalog_at(&server, "copy", &entry, "[7.7]"));
        project.case("case.txt", format!("# TOOLCHAIN: copy\n# RUN: {command} %s"));
        assert_eq!(
            project.run("local", &[]).has_outcomes("crash").column("release"),
            "7.7.7",
            "{name}"
        );
    }
}

#[test]
fn a_search_of_rust_goes_into_a_rollup_with_no_build() {
    let (server, project) = (Server::start(), project());
    project.bash(
        "git init -qb main rust; cd rust; git commit -q --allow-empty -m first; git tag start
        merge() { git checkout -q -B request start; git commit -q --allow-empty -m \"work $2\"; git checkout -q $1; git merge -q --no-ff request -m \"$2\"; }
        merge main 'Auto merge of #10 - a:b'; git tag parent; git branch rollup
        for number in 11 12 13; do merge rollup \"Rollup merge of #$number - a:b\"; git tag r$number; done
        git checkout -q main; git merge -q --no-ff rollup -m 'Auto merge of #20 - a:rollup-x'; git tag rolled
        merge main 'Auto merge of #21 - a:b'",
    );
    let commit = |name: &str| project.bash(&format!("git -C rust rev-parse {name}"));
    let builds = ["a", "b", "c"].map(|digit| digit.repeat(40));
    let merges = ["start", "parent", "rolled", "main"].map(commit);
    for (commit, crashes) in merges.iter().chain(&builds).zip([0, 0, 1, 1, 0, 1, 0]) {
        serve_rust(&server, &format!("/rustc-builds/{commit}"), commit, crashes == 1);
    }
    let matrix = catalog_at(&server, "copy", RUST, "[master]")
        .replace(&format!("{}/rust-lang/rust.git", server.url), "rust");
    project.write("matrix.yaml", &matrix).case("case.rs", "// RUN: rustc %s");
    let bisect = || {
        let words = [
            "bisect",
            "case.rs",
            "--backend",
            "local",
            "--json",
            "--good",
            "start",
            "--bad",
            "main",
        ];
        let mut command = project.command(&words);
        Output::of(command.env("GITHUB_API_URL", &server.url).env_remove("GITHUB_TOKEN"))
            .expect(0)
            .json()
    };
    let without_table = bisect();
    assert_eq!(without_table["commit"], merges[2]);
    assert!(without_table["notes"].to_string().contains("rollup #20"), "{without_table}");

    let rows = (11..).zip(&builds).map(|(number, build)| format!("|#{number}|Title|`{build}`|\n"));
    let table = format!("Perf builds for each rolled up PR:\n\n{}", String::from_iter(rows));
    let comments = serde_json::json!([{"body": "r+"}, {"body": table}]).to_string();
    server.serve("/repos/rust-lang/rust/issues/20/comments?per_page=100&page=1", comments);
    let report = bisect();
    assert_eq!(report["commit"], commit("r12"), "{report}");
    assert_eq!([&report["pull_request"], &report["builds"]], [12, 0]);
}
