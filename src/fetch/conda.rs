//! Solves and installs packages from conda-forge, without an external conda program.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures_util::{TryFutureExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::package::CondaArchiveType;
use rattler_conda_types::{
    Channel, ChannelConfig, GenericVirtualPackage, MatchSpec, ParseStrictness, RepoDataRecord,
    Subdir,
};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolveError, SolverImpl, SolverTask, resolvo};
use serde::Deserialize;

use super::cache::Area;
use super::{Fetcher, PACKAGES_AT_ONCE, archive};
use crate::analysis::patterns::PATTERNS;
use crate::matrix::yaml;
use crate::model::{Arch, ToolchainError, ToolchainResult};
use crate::support::concurrency::blocking;
use crate::support::progress::Activity;
use crate::support::{files, settings};

const CHANNEL_SETTING: &str = "FIRSTBAD_CONDA_CHANNEL";

/// The virtual packages are fixed, so that a spec solves the same way for every backend.
const ASSUMED_SYSTEM: [(&str, &str); 3] =
    [("__unix", "0"), ("__linux", "5.10"), ("__glibc", "2.28")];

impl Fetcher {
    /// Installs packages in an empty folder, without the files that no case reads.
    pub async fn conda(&self, specs: &[String], arch: Arch, prefix: &Path) -> ToolchainResult<()> {
        self.conda_for_builds(specs, arch, prefix).await?;
        let prefix = prefix.to_owned();
        Ok(blocking(move || Ok(remove_unused(&prefix)?)).await?)
    }

    /// The same with all their files, since a build may link to static libraries.
    pub async fn conda_for_builds(
        &self,
        specs: &[String],
        arch: Arch,
        prefix: &Path,
    ) -> ToolchainResult<()> {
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
        let (unpacked, bar) = (PackageCache::new(packages.path()), activity.counter());
        let unpack = |record| Box::pin(self.unpack_conda(record, &unpacked, &bar));
        stream::iter(records.iter().map(Ok))
            .try_for_each_concurrent(PACKAGES_AT_ONCE, unpack)
            .await?;
        Installer::new()
            .with_target_platform(subdir)
            .with_package_cache(unpacked)
            .with_execute_link_scripts(false)
            .install(prefix, records)
            .await?;
        blocking(move || Ok(packages.close()?)).await
    }

    /// Puts a package where the installer finds it. The installer would download it too, but its
    /// bzip2 decoder takes over twice as long, and that is most of the time of a first run.
    async fn unpack_conda(
        &self,
        RepoDataRecord { package_record: record, url, .. }: &RepoDataRecord,
        unpacked: &PackageCache,
        bar: &ProgressBar,
    ) -> Result<()> {
        // What has no SHA-256 is left to the installer, which checks its MD5.
        let (Some(sha256), Some(kind)) = (record.sha256, CondaArchiveType::try_from(url.path()))
        else {
            return Ok(());
        };
        let scratch = self.cache.scratch()?;
        let file = scratch.path().join(format!("package{}", kind.extension()));
        self.download(url.as_str(), &file, Some(&hex::encode(sha256)), bar).await?;
        if kind == CondaArchiveType::Conda {
            unpacked.get_or_fetch_from_path(&file, Some(record), None).await?;
            return Ok(());
        }
        let unpack = move |folder: PathBuf| {
            let file = file.clone();
            let work = move || archive::unpack_file(&file, &folder).map(|()| Some(sha256));
            blocking(work).map_err(io::Error::other)
        };
        unpacked.get_or_fetch(record, unpack, None).await?;
        Ok(())
    }
}

fn remove_unused(prefix: &Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(prefix).max_depth(2).into_iter().flatten();
    let is_unused = |path: &PathBuf| {
        let name = path.strip_prefix(prefix).unwrap_or(path).to_string_lossy();
        PATTERNS.unused_files.find(&name).is_some()
    };
    let unused = Vec::from_iter(entries.map(walkdir::DirEntry::into_path).filter(is_unused));
    unused.iter().try_for_each(|path| files::remove(path))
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
    let name = settings::text(CHANNEL_SETTING).unwrap_or_else(|| "conda-forge".to_owned());
    Ok(Channel::from_str(name, &config)?)
}
