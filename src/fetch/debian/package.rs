//! Unpacks `.deb` files.

use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::regex;

use crate::fetch::archive;

pub fn unpack_all(packages: &[PathBuf], root: &Path) -> Result<()> {
    let mut scripts = String::new();
    for package in packages {
        unpack(package, root, &mut scripts)
            .with_context(|| format!("cannot unpack {}", package.display()))?;
    }
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let exists = |path: &Path| inside(path).symlink_metadata().is_ok();
    for (link, target) in alternatives(&scripts) {
        let folder = inside(link).parent().and_then(|folder| folder.canonicalize().ok());
        if folder.is_some_and(|folder| folder.starts_with(root)) && exists(target) && !exists(link)
        {
            symlink(target, inside(link))?;
        }
    }
    Ok(())
}

/// Unpacks one package into `root`, and appends its `postinst` script to `scripts`.
fn unpack(package: &Path, root: &Path, scripts: &mut String) -> Result<()> {
    let mut members = ar::Archive::new(fs_err::File::open(package)?);
    while let Some(member) = members.next_entry() {
        let member = member?;
        if member.header().identifier().starts_with(b"data.tar") {
            archive::unpack(member, root)?;
        } else if member.header().identifier().starts_with(b"control.tar") {
            for file in archive::open(member)?.entries()? {
                let mut file = file?;
                if file.path()?.ends_with("postinst") {
                    let mut bytes = Vec::new();
                    file.read_to_end(&mut bytes)?;
                    scripts.push_str(&String::from_utf8_lossy(&bytes));
                }
            }
        }
    }
    Ok(())
}

/// The links, such as `cc` and `awk`, that the scripts would ask `update-alternatives` for.
fn alternatives(scripts: &str) -> impl Iterator<Item = (&Path, &Path)> {
    let option = regex!(r"--(?:install|slave)[\s\\]+(/\S+)[\s\\]+\S+[\s\\]+(/\S+)");
    option.captures_iter(scripts).map(|found| {
        let (_, [link, target]) = found.extract();
        (Path::new(link), Path::new(target))
    })
}
