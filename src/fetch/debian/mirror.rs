//! Chooses the mirror that has a suite, and finds out whether it can be trusted.

use anyhow::{Context, anyhow};
use indicatif::ProgressBar;
use regex::regex;

use super::signature::{self, KEYRING_SETTING};
use super::sources::{self, Candidate};
use crate::fetch::Fetcher;
use crate::model::{Arch, ToolchainError, ToolchainResult};
use crate::support::concurrency::blocking;
use crate::support::settings;

pub const SETTING: &str = "FIRSTBAD_DEBIAN_MIRROR";
const ARCHIVE_SETTING: &str = "FIRSTBAD_DEBIAN_ARCHIVE";

/// Where a suite is to be had.
#[derive(Clone)]
pub struct Suite {
    pub mirror: String,
    /// Its signed list of checksums. This is `None` if the connection itself is trusted.
    release: Option<String>,
}

impl Suite {
    /// Returns the SHA-256 that an index must have, if that is to be checked.
    pub(super) fn checksum_of(&self, path: &str) -> anyhow::Result<Option<&str>> {
        let Some(release) = &self.release else { return Ok(None) };
        let found =
            release.lines().find_map(|line| match Vec::from_iter(line.split_whitespace())[..] {
                [checksum, _, own] if own == path && checksum.len() == 64 => Some(checksum),
                _ => None,
            });
        found.map(Some).with_context(|| format!("its InRelease does not list {path}"))
    }
}

/// Where a suite keeps its index of packages.
pub(super) fn index_path(arch: Arch) -> String {
    format!("main/binary-{}/Packages.xz", arch.port())
}

fn url_in(setting: &str) -> Option<String> {
    Some(settings::text(setting)?.trim_end_matches('/').to_owned())
}

/// Debian has its archive on a host of its own domain, and other mirrors have it in a second folder.
fn archive_beside(mirror: &str) -> Option<String> {
    if let Some(found) = regex!(r"^(\w+://)[\w.-]+\.(debian\.\w+/debian)$").captures(mirror) {
        return Some(format!("{}archive.{}", &found[1], &found[2]));
    }
    Some(format!("{}/debian-archive/debian", mirror.strip_suffix("/debian")?))
}

fn field<'a>(release: &'a str, name: &str) -> Option<&'a str> {
    release.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

impl Fetcher {
    /// The mirror that is configured here, else the one in Debian's own container image.
    pub async fn debian_mirror(&self) -> ToolchainResult<String> {
        let find = async || {
            if let Some(mirror) = url_in(SETTING) {
                return Ok(mirror);
            }
            let own = self.first_of_debians(sources::configured()).await;
            if own.is_ok() {
                return own;
            }
            let text = (self.image_reader)(sources::IMAGE, sources::IMAGE_SOURCES).await;
            self.first_of_debians(sources::parse(&text.unwrap_or_default())).await.or(own)
        };
        self.debian_mirror.get_or_init(|| Box::pin(find())).await.clone()
    }

    /// A vendor's repository may use Debian's names for its suites, but it gives another origin.
    async fn first_of_debians(&self, candidates: Vec<Candidate>) -> ToolchainResult<String> {
        let mut cause = "apt names none".to_owned();
        for Candidate { url, suite } in candidates {
            match self.download_text(&format!("{url}/dists/{suite}/InRelease")).await {
                Ok(release) if field(&release, "Origin") == Some("Debian") => return Ok(url),
                Ok(_) => cause = format!("{} is a vendor's repository", Self::shown(&url)),
                Err(error) => cause = error.to_string(),
            }
        }
        Err(anyhow!("no Debian mirror is known ({cause}); set {SETTING} to the URL of one").into())
    }

    /// Lists the usual mirror and then Debian's archive, which has the same layout. An old suite
    /// moves from one to the other.
    pub async fn debian_mirrors(&self) -> ToolchainResult<Vec<String>> {
        let usual = self.debian_mirror().await?;
        let archive = url_in(ARCHIVE_SETTING).or_else(|| archive_beside(&usual));
        Ok([usual].into_iter().chain(archive).collect())
    }

    pub async fn debian_suite(&self, name: &str) -> ToolchainResult<Suite> {
        let mirrors = self.debian_mirrors().await?;
        let usual = &mirrors[0];
        for mirror in &mirrors {
            for file in ["InRelease".to_owned(), index_path(Arch::HOST)] {
                let head = self.head(&format!("{mirror}/dists/{name}/{file}")).await;
                if head.is_there || (mirror == usual && !head.is_missing) {
                    return self.trusted(mirror.clone(), name).await;
                }
            }
        }
        Err(ToolchainError::Fault(format!(
            "{} has no suite {name}; if that has moved to Debian's archive, set {ARCHIVE_SETTING} to the archive's URL",
            Self::shown(usual)
        )))
    }

    /// Over plain HTTP, only a signature shows that the files are Debian's. If there is none that
    /// can be checked, the same mirror may still answer over HTTPS.
    async fn trusted(&self, mirror: String, name: &str) -> ToolchainResult<Suite> {
        let Some(place) = mirror.strip_prefix("http://").filter(|_| !signature::is_waived()) else {
            return Ok(Suite { mirror, release: None });
        };
        let scratch = self.cache.scratch()?;
        let (url, file) =
            (format!("{mirror}/dists/{name}/InRelease"), scratch.path().join("InRelease"));
        let cause = match self.download(&url, &file, None, &ProgressBar::hidden()).await {
            Err(ToolchainError::Absent(cause)) => cause,
            Err(error) => return Err(error),
            Ok(_) => match blocking(move || signature::signed_text(&file)).await {
                Ok(text)
                    if ["Codename", "Suite"].iter().any(|key| field(&text, key) == Some(name)) =>
                {
                    return Ok(Suite { mirror, release: Some(text) });
                }
                Ok(_) => "it is that of another suite".to_owned(),
                Err(error) => format!("{error:#}"),
            },
        };
        let secure = format!("https://{place}");
        if self.head(&format!("{secure}/dists/{name}/InRelease")).await.size.is_some() {
            return Ok(Suite { mirror: secure, release: None });
        }
        Err(ToolchainError::Fault(format!(
            "{} cannot be verified: {cause}; use a mirror with HTTPS, or set {KEYRING_SETTING} to the mirror's keyring, or to `none` to trust it unsigned",
            Self::shown(&url)
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::archive_beside;

    #[test]
    fn the_archive_is_found_from_the_mirror() {
        for (mirror, archive) in [
            ("http://ftp.de.debian.example/debian", Some("http://archive.debian.example/debian")),
            (
                "https://mirror.example/pub/debian",
                Some("https://mirror.example/pub/debian-archive/debian"),
            ),
            ("https://proxy.example/apt", None),
        ] {
            assert_eq!(archive_beside(mirror).as_deref(), archive);
        }
    }
}
