//! Looks for a build among the shared ones, and adds it once it is made. Trouble with them costs
//! only time, so it is reported and never stops a run.

use std::path::Path;

use anyhow::Result;

use crate::fetch::shared_builds::SharedBuilds;
use crate::support::files;
use crate::toolchain::source::Request;

pub(super) struct SharedBuild<'a> {
    request: &'a Request<'a>,
    builds: Option<SharedBuilds<'a>>,
    /// The build's own name, and then those of any others that would serve as well.
    names: Vec<String>,
}

impl<'a> SharedBuild<'a> {
    pub fn of(request: &'a Request<'a>, names: Vec<String>) -> Result<Self> {
        Ok(Self { request, builds: request.provider.fetcher.shared_builds()?, names })
    }

    /// Fills an empty folder with the build, or leaves it empty and returns `false`.
    pub async fn fetch(&self, prefix: &Path) -> Result<bool> {
        let Some(builds) = &self.builds else { return Ok(false) };
        for name in &self.names {
            match builds.fetch(name, prefix).await {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(error) => {
                    self.warn("is not used", &error);
                    files::renew(prefix)?;
                }
            }
        }
        Ok(false)
    }

    pub async fn store(&self, prefix: &Path) {
        if let Some(builds) = &self.builds
            && let Err(error) = builds.store(&self.names[0], prefix).await
        {
            self.warn("was not stored", &error);
        }
    }

    fn warn(&self, what: &str, error: &anyhow::Error) {
        let Request { provider, target, .. } = self.request;
        let progress = &provider.fetcher.progress;
        progress.say(format_args!("warning: the shared build of {target} {what}: {error:#}"));
    }
}
