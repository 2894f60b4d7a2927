//! Generated histories of a generated compiler.

use std::fmt::Write;

use super::{Output, Project};

/// What a commit's compiler does with any case.
pub const PASSES: &str = "true";
pub const UNBUILDABLE: &str = "(";
pub const CRASHES: &str =
    "echo \"cc: fold.c:12: fold: Assertion \\`sound' failed.\" >&2; kill -ABRT $$";
pub const CRASHES_OTHERWISE: &str = "kill -SEGV $$";

/// A repository `mycc`, in which commit number N has the tag `cN` and the subject `commit N`.
/// Each changes the file `part0` to `part9` that has its last digit, and there are 100 a day.
#[derive(Default)]
pub struct History {
    stream: String,
    count: usize,
    /// Whether only every hundredth commit has its tag, since many thousands of tags are slow.
    has_few_tags: bool,
}

/// When a commit was made, in seconds since 1970.
pub fn time_of(number: usize) -> usize {
    1_600_000_000 + number * 864
}

/// The whole program of a compiler that does `behaviour` with any case.
pub fn compiler(behaviour: &str) -> String {
    format!("#!/bin/bash\n[[ $1 == --version ]] && exit\n{behaviour}\n")
}

impl History {
    pub fn linear(length: usize, behaviour: impl Fn(usize) -> String) -> Self {
        let mut history = Self::default();
        history.grow(None, length, behaviour);
        history
    }

    /// `length` commits, of which `culprit` is the first to do `failure`.
    pub fn breaking(length: usize, culprit: usize, failure: &str) -> Self {
        Self::linear(length, |number| if number < culprit { PASSES } else { failure }.to_owned())
    }

    /// The commits 0 to `last`, which is a multiple of 100.
    pub fn long(last: usize, behaviour: impl Fn(usize) -> String) -> Self {
        let mut history = Self { has_few_tags: true, ..Self::default() };
        history.grow(None, last + 1, behaviour);
        history
    }

    /// Makes the latest commit change one more file.
    pub fn touch(&mut self, file: &str) {
        let _ = writeln!(self.stream, "M 100644 inline {file}\ndata <<END\n{}\nEND", self.count);
    }

    /// Adds a line of commits, and returns the number of its last.
    pub fn grow(
        &mut self,
        mut from: Option<usize>,
        length: usize,
        behaviour: impl Fn(usize) -> String,
    ) -> usize {
        for _ in 0..length {
            from = Some(self.commit(from.as_slice(), &behaviour(self.count)));
        }
        self.count - 1
    }

    pub fn commit(&mut self, parents: &[usize], behaviour: &str) -> usize {
        let number = self.count;
        self.count += 1;
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let stream = &mut self.stream;
        let is_tagged = !self.has_few_tags || number.is_multiple_of(100);
        let name = if is_tagged { format!("tags/c{number}") } else { "heads/untagged".to_owned() };
        let _ = writeln!(stream, "commit refs/{name}\nmark :{}", number + 1);
        let _ = write!(
            stream,
            "committer generated <generated@example.invalid> {} +0000\n{}",
            time_of(number),
            data(&format!("commit {number}"))
        );
        for (keyword, parent) in ["from", "merge"].iter().zip(parents) {
            let _ = writeln!(stream, "{keyword} :{}", parent + 1);
        }
        let _ = write!(stream, "M 100755 inline mycc\n{}", data(&compiler(behaviour)));
        let _ =
            write!(stream, "M 100644 inline part{}\n{}", number % 10, data(&number.to_string()));
        number
    }

    /// A project that builds this history, with the case `a.mc`.
    pub fn project(&self) -> Project {
        let project = Project::empty().with_own_cache();
        project.write("stream", &self.stream).case("a.mc", "");
        project.bash(&format!("git init -qb main mycc; cd mycc; git fast-import --quiet < ../stream; git reset -q --hard c{}", self.count - 1));
        project.sources("[master]", &git_source(""), "");
        project
    }
}

/// The source of a [`History`], which runs `first` before it builds. It reads the parts, so that every
/// commit changes an input of the build.
pub fn git_source(first: &str) -> String {
    format!(
        "[{{git: mycc, rev: 'c{{version}}', build: '{first} cat part* > /dev/null; bash -n mycc; install -D mycc $PREFIX/bin/mycc'}}]"
    )
}

impl Project {
    pub fn hash(&self, number: usize) -> String {
        self.bash(&format!("git -C mycc rev-parse c{number}"))
    }

    pub fn bisect(&self, good: usize, bad: usize, arguments: &[&str]) -> Output {
        let (good, bad) = (format!("c{good}"), format!("c{bad}"));
        let backend: &[&str] =
            if arguments.contains(&"--backend") { &[] } else { &["--backend", "local"] };
        self.firstbad(
            &[&["bisect", "a.mc", "--json", "--good", &good, "--bad", &bad], backend, arguments]
                .concat(),
        )
    }

    /// Returns the report.
    #[track_caller]
    pub fn assert_found(&self, output: Output, culprit: usize) -> serde_json::Value {
        let report = output.expect(0).json();
        assert!(
            report["status"] == "found" && report["commit"] == self.hash(culprit),
            "not commit {culprit}: {report}"
        );
        assert!(
            report["confidence"].as_f64().unwrap() >= 0.99
                && report["candidates"][0] == report["commit"],
            "{report}"
        );
        report
    }
}
