//! Unpacks archives, and refuses entries that would land outside the target folder.

use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use crate::support::files;

/// Reads a tar that is plain or compressed with gzip, xz, bzip2 or zstd.
pub fn open<'a>(reader: impl Read + 'a) -> Result<tar::Archive<Box<dyn Read + 'a>>> {
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    let plain: Box<dyn Read> = match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader))
        }
        [b'B', b'Z', b'h', ..] => Box::new(mibz2::BzReader::new(reader)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(reader)?),
        _ => Box::new(reader),
    };
    Ok(tar::Archive::new(plain))
}

pub fn unpack(reader: impl Read, folder: &Path) -> Result<()> {
    let mut archive = open(reader)?;
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        let stays_inside =
            name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, "`{}` would land outside the archive's folder", name.display());
        entry.unpack_in(folder)?;
        // A read-only folder would stop the files that follow from being written into it.
        if entry.header().entry_type().is_dir() {
            files::open_up(&folder.join(name))?;
        }
    }
    // The checksum of a compressed stream comes last, and tells whether it was cut short.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink())?;
    Ok(())
}

/// Unpacks tar and zip archives into one folder. Where two have the same file, the later one wins.
///
/// `strip` is how many leading folders each loses. By default that is a single top folder, unless
/// its name shows that it is part of the prefix.
pub fn unpack_merged(archives: &[PathBuf], strip: Option<usize>, folder: &Path) -> Result<()> {
    let kept: &[_] = match archives {
        [_] => &["bin"],
        _ => &["bin", "etc", "include", "lib", "lib64", "libexec", "share"],
    };
    for archive in archives {
        let unpacked = tempfile::TempDir::with_prefix_in(".firstbad-", folder)?;
        unpack_file(archive, unpacked.path())
            .context("it is damaged, unsafe or not a tar or zip archive")?;
        let depth = match (strip, &entries(unpacked.path())?[..]) {
            (_, []) => bail!("it is empty"),
            (Some(depth), _) => depth,
            (None, [only]) => {
                usize::from(is_folder(only) && !kept.iter().any(|name| only.ends_with(name)))
            }
            (None, _) => 0,
        };
        let inside = WalkDir::new(unpacked.path())
            .min_depth(depth.saturating_add(1))
            .max_depth(depth.saturating_add(1));
        let inside = inside.into_iter().collect::<Result<Vec<_>, _>>()?;
        ensure!(
            !inside.is_empty(),
            "nothing is left of it without {depth} leading folders; lower `strip`"
        );
        inside.iter().try_for_each(|entry| move_into(entry.path(), folder))?;
    }
    Ok(())
}

pub(super) fn unpack_file(archive: &Path, folder: &Path) -> Result<()> {
    let mut reader = BufReader::new(fs_err::File::open(archive)?);
    if !reader.fill_buf()?.starts_with(b"PK\x03\x04") {
        return unpack(reader, folder);
    }
    Ok(zip::ZipArchive::new(reader)?.extract(folder)?)
}

/// Moves a file or a folder, and merges folders of the same name. It never follows a link.
pub(super) fn move_into(path: &Path, folder: &Path) -> std::io::Result<()> {
    let target = folder.join(path.file_name().unwrap_or_default());
    if is_folder(path) && is_folder(&target) {
        return entries(path)?.iter().try_for_each(|inner| move_into(inner, &target));
    }
    files::remove(&target)?;
    fs_err::rename(path, target)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_dir())
}

pub(super) fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parallel compressors such as pbzip2 write one stream after another.
    #[test]
    fn bzip2_in_several_streams_is_read_whole_and_refused_if_cut_short() {
        let text = "a line\n".repeat(1000);
        let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, "file", text.as_bytes()).unwrap();
        let mut packed = Vec::new();
        for part in tar.into_inner().unwrap().chunks(3000) {
            bzip2::read::BzEncoder::new(part, Default::default()).read_to_end(&mut packed).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        unpack(&packed[..], folder.path()).unwrap();
        assert_eq!(std::fs::read_to_string(folder.path().join("file")).unwrap(), text);
        assert!(unpack(&packed[..packed.len() - 2], folder.path()).is_err());
    }
}
