//! Programs such as FileCheck, taken from Debian for toolchains that lack them.

use super::{Compiler, Provider};
use crate::axis::Arch;
use crate::cache::Installed;
use crate::case::Commands;
use crate::fetch::debian::{Extent, Packages};
use crate::files;
use crate::matrix::{Loan, Toolchain};
use crate::obstacle::Result;
use crate::text::shell_word;

impl Provider<'_> {
    /// Folders whose `bin` has the programs that the commands name and the compiler lacks.
    pub async fn borrow(
        &self,
        toolchain: &Toolchain,
        compiler: &Compiler,
        commands: &Commands,
    ) -> Result<Vec<Installed>> {
        let mut borrowed = Vec::new();
        for loan in &toolchain.loans {
            let name = loan.program.rsplit('/').next().unwrap_or_default();
            let is_named = commands.lines.iter().any(|line| line.contains(name));
            if is_named && !compiler.bins.iter().any(|bin| bin.join(name).exists()) {
                borrowed.push(
                    self.memory
                        .loans
                        .get(crate::digest::of(loan), Box::pin(self.take(loan, name)))
                        .await?,
                );
            }
        }
        Ok(borrowed)
    }

    /// The program is native and brings its own loader, so it runs in any system.
    async fn take(&self, loan: &Loan, name: &str) -> Result<Installed> {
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
        entry.get_or_make(write).await
    }
}
