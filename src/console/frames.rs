//! What a host and a viewer say to each other. A frame is its kind, its length and its content.

use std::io::{self, Read, Write};

use crate::process::terminal::Size;

const MAX_BYTES: u32 = 16 << 20;

/// One message.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Frame {
    /// Keys from a viewer, or output from the host.
    Bytes(Vec<u8>),
    /// A viewer's.
    Size(Size),
    /// The worker's name, and what it is doing.
    Title(String),
    /// The worker has ended.
    End,
    /// Of a later release.
    Unknown,
}

impl Frame {
    pub(super) fn write(&self, mut to: impl Write) -> io::Result<()> {
        let (kind, content) = match self {
            Frame::Bytes(bytes) => (b'b', bytes.clone()),
            Frame::Size(size) => (b's', [size.columns.to_be_bytes(), size.rows.to_be_bytes()].concat()),
            Frame::Title(title) => (b't', title.clone().into_bytes()),
            Frame::End => (b'e', Vec::new()),
            Frame::Unknown => (b'?', Vec::new()),
        };
        to.write_all(&[&[kind], &(content.len() as u32).to_be_bytes()[..], &content].concat())
    }

    pub(super) fn read(mut from: impl Read) -> io::Result<Frame> {
        let mut head = [0; 5];
        from.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let length = Some(u32::from_be_bytes(length)).filter(|length| *length <= MAX_BYTES);
        let mut content = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
        from.read_exact(&mut content)?;
        Ok(match (kind, &content[..]) {
            (b'b', _) => Frame::Bytes(content),
            (b's', &[a, b, c, d]) => {
                Frame::Size(Size { columns: u16::from_be_bytes([a, b]), rows: u16::from_be_bytes([c, d]) })
            }
            (b't', _) => Frame::Title(String::from_utf8_lossy(&content).into_owned()),
            (b'e', _) => Frame::End,
            _ => Frame::Unknown,
        })
    }
}
