//! Unpacks tar archives, and refuses entries that would land outside the target folder.

use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

use crate::support::files;

/// Reads a tar that is plain or compressed with gzip, xz, bzip2 or zstd.
pub fn open<'a>(reader: impl Read + 'a) -> Result<tar::Archive<Box<dyn Read + 'a>>> {
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    let plain: Box<dyn Read> = match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader))
        }
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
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

/// Unpacks into an empty folder, and leaves out a single folder that wraps everything.
pub fn unpack_contents(archive: &Path, folder: &Path) -> Result<()> {
    unpack(fs_err::File::open(archive)?, folder)
        .context("it is damaged, unsafe or not a tar archive")?;
    let top = fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    ensure!(!top.is_empty(), "it is empty");
    if let [only] = &top[..]
        && only.file_type()?.is_dir()
        && only.file_name() != "bin"
    {
        let wrapper = folder.join(".firstbad-wrapper");
        fs_err::rename(only.path(), &wrapper)?;
        for entry in fs_err::read_dir(&wrapper)?.collect::<Result<Vec<_>, _>>()? {
            fs_err::rename(entry.path(), folder.join(entry.file_name()))?;
        }
        fs_err::remove_dir(wrapper)?;
    }
    Ok(())
}
