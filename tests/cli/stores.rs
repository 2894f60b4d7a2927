//! The catalog's entries, against a server on loopback that has the layout of each maker's store.
#![cfg(target_arch = "x86_64")]

use crate::support::Project;
use crate::support::server::{Server, archive, sha256};

const RUST: &str = include_str!("../../images/rust/toolchain.yaml");
const LLVM: &str = include_str!("../../images/llvm/toolchain.yaml");
const CLANG: &str = include_str!("../../images/clang/toolchain.yaml");
const GCC: &str = include_str!("../../images/gcc/toolchain.yaml");

fn project() -> Project {
    Project::empty().with_own_cache()
}

/// The catalog's own entry, with its makers' hosts turned into the server. A bisect looks at every
/// source, so it needs a `name` that is not the catalog's, or the real stores would be added.
fn catalog_at(server: &Server, name: &str, entry: &str, versions: &str) -> String {
    let hosts = regex::Regex::new(r"https://[\w.-]+").unwrap();
    let entry = hosts.replace_all(entry, &server.url).replace('\n', "\n    ");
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
    let mut matrix = catalog_at(&server, "llvm", &entry, "[9.0.0, 14]") + "assertions: [off, on]\n";
    for (file, body) in
        [("clang+llvm-9.0.0-x86_64", release), ("LLVM_full_assert.v14.0.6.x86_64", checked)]
    {
        let pattern =
            format!(r"url: https://[\w.-]+(\S+/{}\S+)\s+sha256: (\w+)", regex::escape(file));
        let (_, [path, published]) =
            regex::Regex::new(&pattern).unwrap().captures(LLVM).unwrap().extract();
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
