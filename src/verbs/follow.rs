//! Reading a file that may still grow, a bounded line at a time.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::error::{AtPath, Result};
use crate::files;
use crate::process::Cancel;
use crate::worker::output;

const INTERVAL: Duration = Duration::from_millis(100);

/// Writes what `show` makes of each line `from` that byte on to `out`, and waits for more for as long as the file `may_grow`.
///
/// When another file takes its name, as at a rotation, that one follows.
pub(super) fn follow(
    path: &Path,
    mut from: u64,
    cancel: &Cancel,
    may_grow: impl Fn() -> Result<bool>,
    out: &mut dyn Write,
    mut show: impl FnMut(&[u8], &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let (mut reader, mut line) = (None::<BufReader<File>>, Vec::new());
    loop {
        // Both are asked before reading, so that nothing written before the end is missed.
        let goes_on = may_grow()?;
        let successor = newer_file(path, reader.as_ref().map(BufReader::get_ref))?;
        if let Some(reader) = &mut reader {
            while output::read_line(reader, &mut line)? {
                show(&line, out)?;
                line.clear();
            }
        }
        if let Some(mut file) = successor {
            file.seek(SeekFrom::Start(std::mem::take(&mut from)))?;
            reader = Some(BufReader::new(file));
            continue;
        }
        if !goes_on {
            show(&line, out)?;
            return Ok(out.flush()?);
        }
        out.flush()?;
        cancel.check()?;
        thread::sleep(INTERVAL);
    }
}

/// The file at `path`, if there is one and it is not the one that is `open`.
fn newer_file(path: &Path, open: Option<&File>) -> Result<Option<File>> {
    let Some(file) = files::if_present(File::open(path)).at("read", path)? else { return Ok(None) };
    let is_same = match open {
        Some(open) => open.metadata()?.ino() == file.metadata()?.ino(),
        None => false,
    };
    Ok((!is_same).then_some(file))
}
