//! Manages the cache of toolchains and builds.
//!
//! A toolchain is installed at its final path, since few are relocatable. It counts as present only
//! once its manifest exists, which is written last and atomically.

mod lease;
mod trim;

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use crate::model::ToolchainResult;
use crate::support::concurrency::blocking;
use crate::support::digest::{self, Links, Memo};
use crate::support::files;
pub use lease::CacheLease;

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// The shared scratch area, or this run's own folder in it once the run has a lease.
    scratch: PathBuf,
    made: trim::Made,
}

/// The folders in the cache.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    Toolchains,
    Builds,
    Repositories,
    Indexes,
    Logs,
    Scratch,
    Locks,
}

impl Area {
    pub const BESIDE_TOOLCHAINS: [Self; 5] =
        [Self::Builds, Self::Repositories, Self::Indexes, Self::Logs, Self::Scratch];
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    digest: String,
    /// How long it took to make.
    pub seconds: u64,
}

/// A toolchain's place in the cache, whether or not it is there yet.
pub struct Entry<'a> {
    cache: &'a Cache,
    pub name: String,
    pub path: PathBuf,
}

/// A folder, with the digest of what it holds.
#[derive(Clone)]
pub struct Installed {
    pub path: PathBuf,
    pub digest: String,
}

impl Cache {
    pub fn locate(folder: Option<&Path>) -> Result<PathBuf> {
        let root = folder.map(Path::to_owned).or_else(|| Some(dirs::cache_dir()?.join("firstbad")));
        root.context("there is no home folder; set FIRSTBAD_CACHE")
    }

    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let root = Self::locate(folder)?;
        let made = || {
            for area in [Area::Toolchains, Area::Locks].into_iter().chain(Area::BESIDE_TOOLCHAINS) {
                fs_err::create_dir_all(root.join(<&str>::from(area)))?;
            }
            let root = fs_err::canonicalize(&root)?;
            let fits_on_path = root.to_str().is_some_and(|root| !root.contains(':'));
            ensure!(fits_on_path, "its path has to be UTF-8 with no colon, to go on PATH");
            Ok(Self {
                scratch: root.join(<&str>::from(Area::Scratch)),
                root,
                made: Default::default(),
            })
        };
        made().with_context(|| {
            format!("cannot use {} as the cache (choose another with --cache)", root.display())
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.root.join(<&str>::from(area))
    }

    pub fn scratch(&self) -> Result<TempDir> {
        TempDir::with_prefix_in("firstbad-", &self.scratch)
            .with_context(|| format!("cannot write to {}", self.scratch.display()))
    }

    /// Makes a file name from a readable title and a digest of the recipe.
    pub fn name(title: &str, recipe: &impl Serialize) -> String {
        format!("{}-{}", Self::readable(title), &digest::of(recipe)[..16])
    }

    fn readable(title: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_';
        title.chars().take(48).map(|c| if is_plain(c) { c } else { '-' }).collect()
    }

    /// Returns a test of whether some finished entry has a title. It lists the cache only once.
    pub fn titles(&self) -> impl Fn(&str) -> bool + use<> {
        let entries = self.entries().unwrap_or_default();
        let finished = entries.iter().filter(|entry| entry.manifest_path().exists());
        let titles = finished.filter_map(|entry| Some(entry.name.rsplit_once('-')?.0.to_owned()));
        let titles: std::collections::HashSet<_> = titles.collect();
        move |title| titles.contains(&Self::readable(title))
    }

    pub fn entry(&self, title: &str, recipe: &impl Serialize) -> Entry<'_> {
        self.entry_named(Self::name(title, recipe))
    }

    fn entry_named(&self, name: String) -> Entry<'_> {
        let path = self.area(Area::Toolchains).join(&name);
        Entry { cache: self, name, path }
    }

    /// What firstbad has put in an area. The cache may be a folder that holds other things too.
    pub fn contents(&self, area: Area) -> Result<Vec<PathBuf>> {
        let own_name = regex!(r"-[0-9a-f]{16}(\.log|\.failed)?$|^firstbad-");
        let listing = fs_err::read_dir(self.area(area))?.flatten();
        let own = listing.filter(|entry| own_name.is_match(&entry.file_name().to_string_lossy()));
        let mut paths: Vec<_> = own.map(|entry| entry.path()).collect();
        paths.sort();
        Ok(paths)
    }

    /// Every entry that has a folder, finished or not.
    pub fn entries(&self) -> Result<Vec<Entry<'_>>> {
        let paths = self.contents(Area::Toolchains)?;
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str());
        Ok(names.map(|name| self.entry_named(name.to_owned())).collect())
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        Ok(fs_err::File::create(self.area(Area::Locks).join(name))?.into())
    }

    /// Waits for a lock that other runs respect too. It is held until the file is dropped.
    pub async fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        blocking(move || Ok(file.lock().map(|()| file)?)).await
    }

    pub fn hold_alone(&self) -> Result<File> {
        let file = self.lock_file("cache")?;
        let is_free = file.try_lock().is_ok();
        ensure!(is_free, "another firstbad is using the cache; try again when it has ended");
        Ok(file)
    }

    /// The digest of any folder. Files that have not changed since the last time are not read.
    pub async fn digest(&self, folder: &Path, links: Links, skipped: &[PathBuf]) -> Result<String> {
        let memo_file = self.area(Area::Indexes).join(Self::name("digests", &folder));
        let (folder, skipped) = (folder.to_owned(), skipped.to_owned());
        blocking(move || {
            let known: Memo = read_json(&memo_file).unwrap_or_default();
            let mut memo = known.clone();
            let digest = digest::of_tree(&folder, links, &skipped, &mut memo)?;
            if memo != known {
                // Without the memo, the files are only read again next time.
                let _ = files::write_atomically(&memo_file, serde_json::to_vec(&memo)?);
            }
            Ok(digest)
        })
        .await
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Entry<'_> {
    fn manifest_path(&self) -> PathBuf {
        self.path.with_added_extension("json")
    }

    fn is_unfinished(&self) -> bool {
        self.manifest_path().try_exists().is_ok_and(|exists| !exists)
    }

    pub fn manifest(&self) -> Option<Manifest> {
        read_json(&self.manifest_path())
    }

    pub fn last_used(&self) -> Option<SystemTime> {
        self.manifest_path().metadata().and_then(|file| file.modified()).ok()
    }

    pub fn log(&self) -> PathBuf {
        self.cache.area(Area::Logs).join(&self.name).with_added_extension("log")
    }

    fn failure_path(&self) -> PathBuf {
        self.log().with_extension("failed")
    }

    /// Why the last attempt to make it failed, if that was recorded.
    pub fn failure(&self) -> Option<String> {
        std::fs::read_to_string(self.failure_path()).ok()
    }

    pub fn note_failure(&self, reason: &str) -> Result<()> {
        files::write_atomically(&self.failure_path(), reason)
    }

    /// `None` if it was never finished, or has changed since. A toolchain that cannot be read just
    /// now is an error, so that it is not taken for a damaged one and removed.
    pub async fn get(&self) -> Result<Option<Installed>> {
        let path = self.manifest_path();
        if !path.try_exists()? || !self.path.try_exists()? {
            return Ok(None);
        }
        let manifest = serde_json::from_slice::<Manifest>(&fs_err::read(&path)?);
        let installed = self.measure().await?;
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        self.note_use();
        Ok(manifest.is_ok_and(|known| known.digest == installed.digest).then_some(installed))
    }

    /// Returns the cached toolchain. If it is missing, `make` first fills its empty folder.
    pub async fn get_or_make(
        &self,
        make: impl Future<Output = ToolchainResult<()>>,
    ) -> ToolchainResult<Installed> {
        let _lock = self.cache.lock(&self.name).await?;
        if let Some(installed) = self.get().await? {
            tracing::debug!("reusing {} from the cache", self.name);
            return Ok(installed);
        }
        let cause = if self.path.exists() { "unfinished or changed" } else { "not in the cache" };
        tracing::debug!("making {}, which is {cause}", self.name);
        self.remove()?;
        files::remove(&self.failure_path())?;
        let _cleanup = RemoveUnlessFinished(self);
        fs_err::create_dir(&self.path)?;
        // Reserve space for the manifest first, so that a build that fills the disk can be kept.
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.cache.scratch)?;
        draft.write_all(&[b' '; 256])?;
        let started = Instant::now();
        make.await?;
        let installed = self.measure().await?;
        let manifest =
            Manifest { digest: installed.digest.clone(), seconds: started.elapsed().as_secs() };
        draft.as_file().write_all_at(json!(manifest).to_string().as_bytes(), 0)?;
        // The two folders may be on different file systems.
        if let Err(unmoved) = draft.persist(self.manifest_path()) {
            files::write_atomically(&self.manifest_path(), fs_err::read(unmoved.file.path())?)?;
        }
        self.note_made();
        Ok(installed)
    }

    async fn measure(&self) -> Result<Installed> {
        let digest = self.cache.digest(&self.path, Links::Keep, &[]).await?;
        Ok(Installed { path: self.path.clone(), digest })
    }

    pub fn remove(&self) -> std::io::Result<()> {
        files::remove(&self.manifest_path())?;
        files::remove(&self.path)
    }
}

struct RemoveUnlessFinished<'a>(&'a Entry<'a>);

impl Drop for RemoveUnlessFinished<'_> {
    fn drop(&mut self) {
        if self.0.is_unfinished() {
            let _ = self.0.remove();
        }
    }
}
