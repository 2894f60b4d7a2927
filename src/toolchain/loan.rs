//! Programs such as FileCheck, taken from Debian for toolchains that lack them.

use std::path::PathBuf;

use super::{Compiler, Provider};
use crate::axis::Arch;
use crate::fetch::debian::{Extent, Packages};
use crate::files;
use crate::matrix::{Loan, Toolchain};
use crate::obstacle::Result;
use crate::text::shell_word;

#[derive(Clone)]
pub struct Borrowed {
    pub program: PathBuf,
    /// Has the program in its `bin`.
    pub(super) prefix: PathBuf,
    /// The packages that it needs.
    pub(super) root: PathBuf,
}

impl Provider<'_> {
    /// The programs that the commands name and the compiler lacks.
    pub async fn borrow(
        &self,
        toolchain: &Toolchain,
        compiler: &Compiler,
        commands: &[&String],
    ) -> Result<Vec<Borrowed>> {
        let mut borrowed = Vec::new();
        for loan in &toolchain.loans {
            let name = name_of(loan);
            let is_named = commands.iter().any(|line| line.contains(name));
            if is_named && !compiler.has_program(name) {
                borrowed.push(self.lend(loan).await?);
            }
        }
        Ok(borrowed)
    }

    pub async fn lend(&self, loan: &Loan) -> Result<Borrowed> {
        self.memory
            .loans
            .get(crate::digest::of(loan), Box::pin(self.take(loan, name_of(loan))))
            .await
    }

    /// The program is native and brings its own loader, so it runs in any system.
    async fn take(&self, loan: &Loan, name: &str) -> Result<Borrowed> {
        let packages = Packages {
            suite: loan.suite.clone(),
            arch: Arch::HOST,
            names: vec![loan.package.clone()],
            extent: Extent::Programs,
        };
        let root = self.fetcher.debian(&packages).await?;
        let inside = |path: &str| shell_word(&root.path.join(path).to_string_lossy()).into_owned();
        let libraries = format!("lib/{}-linux-gnu", Arch::HOST);
        let loader = match Arch::HOST {
            Arch::X86_64 => "ld-linux-x86-64.so.2",
            Arch::Aarch64 => "ld-linux-aarch64.so.1",
        };
        let script = format!(
            "#!/bin/sh\nexec {} --library-path {}:{} {} \"$@\"\n",
            inside(&format!("{libraries}/{loader}")),
            inside(&libraries),
            inside(&format!("usr/{libraries}")),
            inside(loan.program.trim_start_matches('/')),
        );
        let entry = self.fetcher.cache.entry(name, &(&script, &root.digest));
        let write = async {
            let bin = entry.path.join("bin");
            fs_err::create_dir(&bin)?;
            Ok(files::write_script(&bin.join(name), &script)?)
        };
        let prefix = entry.get_or_make(write).await?.path;
        Ok(Borrowed { program: prefix.join("bin").join(name), prefix, root: root.path.clone() })
    }
}

fn name_of(loan: &Loan) -> &str {
    loan.program.rsplit('/').next().unwrap_or_default()
}
