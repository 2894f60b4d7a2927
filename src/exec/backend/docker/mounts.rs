//! Lists what is mounted in a container.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bollard::models::{Mount, MountType};

use super::launcher::Launcher;
use super::upload::{Placed, in_place};
use crate::exec::backend::{Root, Sandbox};

/// This is not `/scratch`, because many clusters keep their users' files there.
pub const SCRATCH: &str = "/firstbad-scratch";

/// Toolchains and cases keep their paths, since a toolchain often cannot be moved.
pub fn of(sandbox: &Sandbox, scratch: &Path, launcher: &Launcher) -> Vec<Mount> {
    let files = in_place(&sandbox.read_only());
    let read_only = [launcher.files_for(sandbox), system_folders(sandbox), files].concat();
    let mut mounts = vec![bind(scratch, SCRATCH.as_ref(), false)];
    mounts.extend(read_only.iter().map(|(source, target)| bind(source, target, true)));
    mounts.extend(sandbox.writable.iter().map(|path| bind(path, path, false)));
    mounts
}

/// Where the image's programs and libraries can be had quicker, they are mounted over its own.
/// A build keeps the image's, since it goes by the times of files.
fn system_folders(sandbox: &Sandbox) -> Placed {
    let (Root::Image { unpacked: Some(root), .. }, false) =
        (&sandbox.system.root, sandbox.is_build)
    else {
        return Vec::new();
    };
    let others = [sandbox.read_only(), sandbox.writable.clone()].concat();
    let overlaps = |own: &Path| others.iter().any(|it| it.starts_with(own) || own.starts_with(it));
    // `lib64` holds only a link to the loader, but every program that starts has to read that link.
    let folders =
        ["bin", "lib", "lib64", "usr"].map(|name| (root.join(name), Path::new("/").join(name)));
    let can_be_mounted = |(source, target): &(PathBuf, PathBuf)| {
        !source.is_symlink() && source.is_dir() && !overlaps(target)
    };
    folders.into_iter().filter(can_be_mounted).collect()
}

pub fn bind(source: &Path, target: &Path, read_only: bool) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(source.to_string_lossy().into_owned()),
        target: Some(target.to_string_lossy().into_owned()),
        read_only: Some(read_only),
        ..Default::default()
    }
}

/// Podman gives a read-only container writable copies of these folders, unless they are mounted.
/// A cell could then leave files there, or change uploaded ones, so the copies are made read-only.
pub fn podman_folders(mounts: &[Mount]) -> HashMap<String, String> {
    let is_free = |path: &&str| mounts.iter().all(|mount| mount.target.as_deref() != Some(path));
    let free = ["/run", "/tmp", "/var/tmp"].into_iter().filter(is_free);
    free.map(|path| (path.to_owned(), "ro,exec".to_owned())).collect()
}

/// The volume is anonymous, so it is removed with its container.
pub fn scratch_volume() -> Mount {
    Mount { typ: Some(MountType::VOLUME), target: Some(SCRATCH.to_owned()), ..Default::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::backend::System;
    use crate::model::Arch;

    #[test]
    fn a_system_folder_is_not_mounted_over_a_toolchain_through_a_link_or_for_a_build() {
        let root = tempfile::tempdir().unwrap();
        for name in ["lib", "lib64", "usr"] {
            std::fs::create_dir(root.path().join(name)).unwrap();
        }
        std::os::unix::fs::symlink("usr", root.path().join("bin")).unwrap();
        let system = System {
            root: Root::Image { id: String::new(), unpacked: Some(root.path().to_owned()) },
            arch: Arch::HOST,
            emulator: None,
            env: Default::default(),
            identity: String::new(),
        };
        let cell = Sandbox {
            system: system.into(),
            toolchain: vec!["/opt/cc".into()],
            shared: None,
            inputs: Vec::new(),
            writable: Vec::new(),
            products: Vec::new(),
            is_build: false,
            memory: 0,
            processes: 0,
        };
        let targets =
            |own: Sandbox| Vec::from_iter(system_folders(&own).into_iter().map(|it| it.1));
        assert_eq!(targets(cell.clone()), ["/lib", "/lib64", "/usr"].map(PathBuf::from));
        let toolchain = vec!["/usr/lib/llvm-14".into()];
        assert_eq!(
            targets(Sandbox { toolchain, ..cell.clone() }),
            ["/lib", "/lib64"].map(PathBuf::from)
        );
        assert!(targets(Sandbox { is_build: true, ..cell }).is_empty());
    }
}
