//! Decides which writes to a log can wait, and holds them.

/// A frame is a header of this size and then a page. SQLite writes nothing else of this size.
const FRAME_HEADER: usize = 24;
/// The field of a header that is zero unless the frame ends a commit.
const COMMIT_MARK: std::ops::Range<usize> = 4..8;
/// The most that SQLite's own VFS takes in one write.
const LONGEST_WRITE: usize = 0x1ffff;

/// Neighbouring frames of the open transaction that are not in the file yet.
///
/// The header that ends a commit sends them on, and is never held itself. So a commit has made
/// all its writes, and seen their errors, by the time that SQLite announces it.
#[derive(Default)]
pub(super) struct HeldFrames {
    bytes: Vec<u8>,
    offset: i64,
}

impl HeldFrames {
    /// Holds `bytes`, or has `send` write them after all that is held.
    pub(super) fn write<E>(
        &mut self,
        bytes: &[u8],
        offset: i64,
        mut send: impl FnMut(&[u8], i64) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_header = bytes.len() == FRAME_HEADER;
        let ends_commit = is_header && bytes[COMMIT_MARK] != [0; 4];
        if offset != self.end() || self.bytes.len() + bytes.len() > LONGEST_WRITE {
            self.flush(&mut send)?;
        }
        let before = self.bytes.len();
        if before == 0 {
            if !is_header || ends_commit {
                return send(bytes, offset);
            }
            self.offset = offset;
        }
        self.bytes.extend_from_slice(bytes);
        if ends_commit {
            // No later attempt may complete a commit that has been reported as failed.
            return (self.flush(send)).inspect_err(|_| self.bytes.truncate(before));
        }
        Ok(())
    }

    /// After a failure it still holds them, since SQLite takes them for written.
    pub(super) fn flush<E>(
        &mut self,
        send: impl FnOnce(&[u8], i64) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.bytes.is_empty() {
            send(&self.bytes, self.offset)?;
            self.bytes.clear();
        }
        Ok(())
    }

    pub(super) fn forget(&mut self) {
        self.bytes.clear();
    }

    /// Corrects `read`, which came from the file at `offset`. Returns whether its end is held, in
    /// which case the file may have been too short for it.
    pub(super) fn overlay(&self, read: &mut [u8], offset: i64) -> bool {
        let read_end = offset + read.len() as i64;
        let (start, end) = (offset.max(self.offset), read_end.min(self.end()));
        if start >= end {
            return false;
        }
        let within = |origin: i64| (start - origin) as usize..(end - origin) as usize;
        read[within(offset)].copy_from_slice(&self.bytes[within(self.offset)]);
        end == read_end
    }

    fn end(&self) -> i64 {
        self.offset + self.bytes.len() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(file: &mut Vec<u8>, bytes: &[u8], offset: i64) {
        let range = offset as usize..offset as usize + bytes.len();
        file.resize(file.len().max(range.end), 0);
        file[range].copy_from_slice(bytes);
    }

    fn header(fill: u8, ends_commit: bool) -> Vec<u8> {
        let mut header = vec![fill; FRAME_HEADER];
        header[COMMIT_MARK].copy_from_slice(&u32::from(ends_commit).to_be_bytes());
        header
    }

    /// A transaction as SQLite writes it: frames, some pages again in their place, the last frame,
    /// and perhaps every header again.
    fn transaction(random: &mut fastrand::Rng, page: usize) -> Vec<(Vec<u8>, i64)> {
        let (frames, mut writes) = (random.usize(1..80), Vec::new());
        let at = |frame: usize, part| (32 + frame * (FRAME_HEADER + page) + part) as i64;
        for frame in 0..frames {
            if frame > 0 && random.u8(..10) == 0 {
                let earlier = at(random.usize(..frame), FRAME_HEADER);
                writes.push((vec![random.u8(..); page], earlier));
            }
            writes.push((header(random.u8(..), frame + 1 == frames), at(frame, 0)));
            writes.push((vec![random.u8(..); page], at(frame, FRAME_HEADER)));
        }
        for frame in random.usize(..2 * frames)..frames {
            writes.push((header(random.u8(..), frame + 1 == frames), at(frame, 0)));
        }
        writes
    }

    #[test]
    fn a_commit_leaves_the_file_as_single_writes_would_even_if_some_fail() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut asked, mut made) = (0, 0);
        for page in [512, 4096, 65536].repeat(20) {
            let (mut held, mut file, mut expected) =
                (HeldFrames::default(), vec![0; 32], vec![0; 32]);
            for (bytes, offset) in transaction(&mut random, page) {
                let mut send = |bytes: &[u8], offset| {
                    assert!(bytes.len() <= LONGEST_WRITE);
                    let fails = random.u8(..20) == 0;
                    put(&mut file, &bytes[..bytes.len() >> u8::from(fails)], offset);
                    made += 1;
                    if fails { Err(()) } else { Ok(()) }
                };
                while held.write(&bytes, offset, &mut send).is_err() {}
                put(&mut expected, &bytes, offset);
                asked += 1;

                let start = random.usize(..expected.len());
                let wanted = &expected[start..expected.len().min(start + 3 * page)];
                let mut read = file.get(start..).unwrap_or_default().to_vec();
                let is_short = read.len() < wanted.len();
                read.resize(wanted.len(), 0);
                assert!((held.overlay(&mut read, start as i64) || !is_short) && read == wanted);
            }
            assert!(file == expected && held.bytes.is_empty());
        }
        assert!(made < asked * 2 / 3, "{made} of {asked}");
    }
}
