//! Solves and installs packages from conda-forge, without an external conda program.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use rattler::install::{Installer, Reporter, Transaction};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{
    Channel, ChannelConfig, GenericVirtualPackage, MatchSpec, ParseStrictness, PrefixRecord,
    RepoDataRecord, Subdir,
};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolveError, SolverImpl, SolverTask, resolvo};
use serde::Deserialize;

use super::Fetcher;
use super::cache::Area;
use crate::config::matrix::yaml;
use crate::model::{Arch, ToolchainError, ToolchainResult};
use crate::support::concurrency::blocking;
use crate::support::progress::Activity;
use crate::support::{files, host};

const CHANNEL_SETTING: &str = "FIRSTBAD_CONDA_CHANNEL";

/// The virtual packages are fixed, so that a spec solves the same way for every backend.
const ASSUMED_SYSTEM: [(&str, &str); 3] =
    [("__unix", "0"), ("__linux", "5.10"), ("__glibc", "2.28")];

impl Fetcher {
    /// Installs packages in an empty folder.
    pub async fn conda(&self, specs: &[String], arch: Arch, prefix: &Path) -> ToolchainResult<()> {
        let _slot = self.download_slot().await;
        let names = specs.join(" ");
        let activity = self.progress.begin(format_args!("download {names} from conda-forge"));
        Box::pin(self.install_conda(specs, arch, prefix, &activity)).await.map_err(|error| {
            let cause =
                format!("cannot install {names} (for a mirror, set {CHANNEL_SETTING}): {error:#}");
            match error.downcast_ref() {
                Some(SolveError::Unsolvable(_)) => ToolchainError::Absent(cause),
                _ => ToolchainError::Fault(cause),
            }
        })
    }

    async fn install_conda(
        &self,
        specs: &[String],
        arch: Arch,
        prefix: &Path,
        activity: &Activity,
    ) -> Result<()> {
        let subdir = match arch {
            Arch::X86_64 => Subdir::Linux64,
            Arch::Aarch64 => Subdir::LinuxAarch64,
        };
        let specs = (specs.iter().map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient)))
            .collect::<Result<Vec<_>, _>>()?;
        let indexes = self.cache.area(Area::Indexes).join("firstbad-conda");
        let connect = || Gateway::builder().with_cache_dir(indexes).finish();
        let gateway = self.conda_gateway.get_or_init(connect);
        let query = gateway.query([channel()?], [subdir, Subdir::NoArch], specs.clone());
        let available = query.recursive(true).await?.repodata;
        let records = blocking(move || {
            let virtual_packages = assumed_system()?;
            let task = SolverTask { specs, virtual_packages, ..SolverTask::from_iter(&available) };
            Ok(resolvo::Solver.solve(task)?.records)
        })
        .await?;

        self.count_download();
        activity.expect_bytes(records.iter().filter_map(|record| record.package_record.size).sum());
        // No files are shared between toolchains, so that damage to one cannot reach another.
        let packages = self.cache.scratch()?;
        Installer::new()
            .with_target_platform(subdir)
            .with_package_cache(PackageCache::new(packages.path()))
            .with_execute_link_scripts(false)
            .with_reporter(Downloads { bar: activity.counter(), received: Mutex::default() })
            .install(prefix, records)
            .await?;
        let prefix = prefix.to_owned();
        blocking(move || Ok(remove_unused(&prefix).and_then(|()| packages.close())?)).await
    }
}

/// No case reads the manuals, or links to the compiler's own code. They are a third of Rust's size,
/// and most of LLVM's.
fn remove_unused(prefix: &Path) -> std::io::Result<()> {
    let own_code = regex::regex!(r"^lib(LLVM|MLIR|clang[A-Z]|lld[A-Z])\w*\.a$");
    let libraries = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let unused = libraries.filter(|file| own_code.is_match(&file.file_name().to_string_lossy()));
    unused
        .map(|file| file.path())
        .chain([prefix.join("share/doc")])
        .try_for_each(|path| files::remove(&path))
}

fn assumed_system() -> Result<Vec<GenericVirtualPackage>> {
    let package = |(name, version): (&str, &str)| {
        let (name, version) = (name.parse()?, version.parse()?);
        Ok(GenericVirtualPackage { name, version, build_string: "0".parse()? })
    };
    ASSUMED_SYSTEM.into_iter().map(package).collect()
}

/// Uses `CHANNEL_SETTING` if set, or else conda-forge at the user's `channel_alias` or the default.
fn channel() -> Result<Channel> {
    #[derive(Deserialize)]
    struct Condarc {
        channel_alias: String,
    }
    let mut config = ChannelConfig::default_with_root_dir(std::env::current_dir()?);
    let condarc =
        dirs::home_dir().and_then(|home| std::fs::read_to_string(home.join(".condarc")).ok());
    if let Some(Ok(Condarc { channel_alias })) = condarc.as_deref().map(yaml::read) {
        config.channel_alias =
            format!("{}/", channel_alias.trim_end_matches('/')).parse().context("in ~/.condarc")?;
    }
    let name = host::setting(CHANNEL_SETTING).unwrap_or_else(|| "conda-forge".to_owned());
    Ok(Channel::from_str(name, &config)?)
}

/// Adds up the bytes of rattler's downloads.
struct Downloads {
    bar: ProgressBar,
    received: Mutex<Vec<u64>>,
}

macro_rules! ignore {
    ($($event:ident($($type:ty),*) $(-> $index:ty)?;)*) => {$(
        fn $event(&self $(, _: $type)*) $(-> $index)? {
            Default::default()
        }
    )*};
}

impl Reporter for Downloads {
    fn on_download_start(&self, _: usize) -> usize {
        self.received.lock().map_or(0, |mut received| {
            received.push(0);
            received.len() - 1
        })
    }

    fn on_download_progress(&self, download: usize, bytes: u64, _: Option<u64>) {
        if let Ok(mut received) = self.received.lock()
            && let Some(before) = received.get_mut(download)
        {
            self.bar.inc(bytes.saturating_sub(std::mem::replace(before, bytes)));
        }
    }

    ignore! {
        on_transaction_start(&Transaction<PrefixRecord, RepoDataRecord>);
        on_transaction_operation_start(usize);
        on_populate_cache_start(usize, &RepoDataRecord) -> usize;
        on_validate_start(usize) -> usize;
        on_validate_complete(usize);
        on_download_completed(usize);
        on_populate_cache_complete(usize);
        on_unlink_start(usize, &PrefixRecord) -> usize;
        on_unlink_complete(usize);
        on_link_start(usize, &RepoDataRecord) -> usize;
        on_link_complete(usize);
        on_transaction_operation_complete(usize);
        on_transaction_complete();
        on_post_link_start(&str, &str) -> usize;
        on_post_link_complete(usize, bool);
        on_pre_unlink_start(&str, &str) -> usize;
        on_pre_unlink_complete(usize, bool);
    }
}
