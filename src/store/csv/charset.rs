//! A file's bytes as text, and the same bytes again from that text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Counted from the first byte that is not ASCII, where the detector turns slow.
const SAMPLE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    pub encoding: &'static Encoding,
    /// The file opens with a byte-order mark.
    pub marked: bool,
}

impl Charset {
    pub fn decode(bytes: &[u8]) -> (Self, Cow<'_, str>) {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        let sample = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
        detector.feed(&bytes[..sample], sample == bytes.len());
        let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
        (Self { encoding, marked: Encoding::for_bom(bytes).is_some() }, text)
    }

    pub(super) fn mark(self) -> Cow<'static, [u8]> {
        self.encode(if self.marked { "\u{feff}" } else { "" })
    }

    /// Check with [`Self::lacks`] first: a character that the encoding lacks comes out as another.
    pub(super) fn encode(self, text: &str) -> Cow<'_, [u8]> {
        // encoding_rs reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.encoding.encode(text).0
        }
    }

    /// The first character that would not be read back as itself.
    pub(super) fn lacks(self, text: &str) -> Option<char> {
        text.chars().filter(|c| self.encoding != UTF_8 && !c.is_ascii()).find(|c| {
            let text = c.to_string();
            self.encoding.decode_without_bom_handling(&self.encode(&text)).0 != text
        })
    }
}
