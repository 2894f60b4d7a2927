//! Reads the text files that users give.

use std::io::Read;
use std::path::Path;

use bytesize::ByteSize;
use content_inspector::ContentType;

pub struct TextFile {
    /// Without the byte order mark. A comment may be in any encoding, so these are not decoded.
    pub bytes: Vec<u8>,
    pub has_byte_order_mark: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is larger than {0:.0}")]
    TooLarge(ByteSize),
    #[error("it is UTF-16 or UTF-32; save it as UTF-8")]
    Wide,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl TextFile {
    pub fn read(path: &Path, limit: ByteSize) -> Result<Self, Unreadable> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit.0.saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit.0 {
            return Err(Unreadable::TooLarge(limit));
        }
        // Wide text has a NUL in its first character, even without a mark. Bitcode has none so early.
        match content_inspector::inspect(&bytes[..bytes.len().min(3)]) {
            ContentType::UTF_8 => Ok(Self { bytes, has_byte_order_mark: false }),
            ContentType::UTF_8_BOM => {
                Ok(Self { bytes: bytes.split_off(3), has_byte_order_mark: true })
            }
            _ => Err(Unreadable::Wide),
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}
