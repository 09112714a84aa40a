//! A piece of a zip entry, deflated on its own, so that a save compresses only what changed.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;

use crc32fast::Hasher;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

/// The fastest level that keeps a file near its usual size.
const LEVEL: Compression = Compression::new(2);
/// An empty deflate block that is marked as the last.
const STREAM_END: &[u8] = &[3, 0];

#[derive(Clone)]
pub struct Block {
    /// Ends on a byte boundary and refers to nothing before it, so blocks can be joined.
    deflated: Arc<[u8]>,
    checksum: Hasher,
    length: usize,
}

impl Block {
    pub fn new(content: &[u8]) -> io::Result<Self> {
        let mut encoder = DeflateEncoder::new(Vec::new(), LEVEL);
        encoder.write_all(content)?;
        let mut checksum = Hasher::new();
        checksum.update(content);
        Ok(Self { deflated: encoder.flush_finish()?.into(), checksum, length: content.len() })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn text(&self) -> io::Result<String> {
        let mut text = String::with_capacity(self.length);
        inflate(std::slice::from_ref(self)).read_to_string(&mut text)?;
        Ok(text)
    }
}

pub fn inflate(blocks: &[Block]) -> impl Read {
    DeflateDecoder::new(stream(blocks))
}

/// The blocks as a zip entry with its local header, the form in which the zip crate takes
/// content that is already compressed. The size limit keeps every length within 32 bits.
pub fn zip_entry(blocks: &[Block]) -> impl Read {
    let content = stream(blocks);
    let mut checksum = Hasher::new();
    blocks.iter().for_each(|block| checksum.combine(&block.checksum));
    let packed: usize = content.0.iter().map(|piece| piece.len()).sum();
    let unpacked: usize = blocks.iter().map(Block::length).sum();
    // Version 2.0, no flags, deflated, midnight on 1 January 1980.
    let mut header = b"PK\x03\x04\x14\0\0\0\x08\0\0\0\x21\0".to_vec();
    let fields = [checksum.finalize(), packed as u32, unpacked as u32];
    header.extend(fields.into_iter().flat_map(u32::to_le_bytes));
    // A name of one letter, which the copy replaces, and no extra field.
    header.extend(b"\x01\0\0\0x");
    io::Cursor::new(header).chain(content)
}

fn stream(blocks: &[Block]) -> Joined<'_> {
    Joined(blocks.iter().map(|block| &*block.deflated).chain([STREAM_END]).collect())
}

struct Joined<'a>(VecDeque<&'a [u8]>);

impl Read for Joined<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.0.pop_front_if(|piece| piece.is_empty()).is_some() {}
        self.0.front_mut().map_or(Ok(0), |piece| piece.read(buffer))
    }
}
