//! A VFS through which SQLite reads a replica as an ordinary file with a rollback journal.
//!
//! Left alone, SQLite would believe the header, which may say WAL, and keep a lock that shuts the
//! follower out. It would also trust its page cache, since the change counter need not move. So
//! this layer corrects both in what SQLite reads, grants a lock only on a whole state, and moves
//! to a file that has been restored anew.

mod follower;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::{Arc, Once};

pub(crate) use follower::marker_of;
use follower::{Follower, Read};
use rusqlite::ffi::{self, sqlite3_file, sqlite3_int64, sqlite3_vfs};

const NAME: &CStr = c"resq-replica";
/// Where the header says which journal the file has, and the value for a rollback journal.
const JOURNAL_FORMAT: (i64, [u8; 2]) = (18, [1, 1]);
const CHANGE_COUNTER: i64 = 24;

/// The name of the VFS, which is registered on first use.
pub(crate) fn replica_vfs() -> &'static CStr {
    static REGISTERED: Once = Once::new();
    // SAFETY: SQLite always has a default VFS, and the copy is leaked, so it outlives its users.
    // The methods that are not replaced see the system's own `pAppData` in it.
    REGISTERED.call_once(|| unsafe {
        let system = ffi::sqlite3_vfs_find(ptr::null());
        let base = sqlite3_vfs {
            szOsFile: (*system).szOsFile.max(size_of::<Replica>() as c_int),
            zName: NAME.as_ptr(),
            xOpen: Some(open),
            ..*system
        };
        let vfs = Box::leak(Box::new(Vfs { base, system }));
        ffi::sqlite3_vfs_register(ptr::from_mut(vfs).cast(), 0);
    });
    NAME
}

#[repr(C)]
struct Vfs {
    base: sqlite3_vfs,
    system: *mut sqlite3_vfs,
}

/// It lives in memory that SQLite provides, from `open` to `close`.
#[repr(C)]
struct Replica {
    base: sqlite3_file,
    file: SystemFile,
    follower: Arc<Follower>,
    /// Set while SQLite holds its shared lock.
    read: Option<Read>,
    state: u32,
}

/// A file that is open in the system's VFS.
struct SystemFile {
    /// In words, for their alignment.
    memory: Box<[u64]>,
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    flags: c_int,
}

/// Calls a method of a `SystemFile`. Every VFS has those of version 1.
macro_rules! call {
    ($file:expr, $method:ident $(, $argument:expr)*) => {{
        let raw = $file.raw();
        match (*(*raw).pMethods).$method {
            Some(method) => method(raw $(, $argument)*),
            None => ffi::SQLITE_IOERR,
        }
    }};
}

impl SystemFile {
    /// # Safety
    /// `vfs` is registered, and `name` is one that SQLite gave and that outlives the file.
    unsafe fn open(
        vfs: *mut sqlite3_vfs,
        name: *const c_char,
        flags: c_int,
    ) -> Result<Self, c_int> {
        // SAFETY: by this function's contract, and the memory has the size that the VFS asks for.
        unsafe {
            let memory = vec![0; ((*vfs).szOsFile as usize).div_ceil(8)].into();
            let mut file = Self {
                memory,
                vfs,
                name,
                flags,
            };
            match (*vfs)
                .xOpen
                .map(|open| open(vfs, name, file.raw(), flags, &mut 0))
            {
                Some(ffi::SQLITE_OK) => Ok(file),
                code => Err(code.unwrap_or(ffi::SQLITE_CANTOPEN)),
            }
        }
    }

    fn raw(&mut self) -> *mut sqlite3_file {
        self.memory.as_mut_ptr().cast()
    }

    fn has_moved(&mut self) -> bool {
        let mut has_moved: c_int = 0;
        let answer = (&raw mut has_moved).cast();
        // SAFETY: the file is open, and this request writes one integer.
        unsafe { call!(self, xFileControl, ffi::SQLITE_FCNTL_HAS_MOVED, answer) };
        has_moved != 0
    }
}

impl Drop for SystemFile {
    fn drop(&mut self) {
        // SAFETY: a file that has methods must be closed, even if it failed to open.
        unsafe {
            if !(*self.raw()).pMethods.is_null() {
                call!(self, xClose);
            }
        }
    }
}

impl Replica {
    /// `SQLITE_BUSY` makes SQLite try again, for as long as the busy timeout lasts.
    fn begin_read(&mut self) -> c_int {
        if self.file.has_moved() {
            // SAFETY: these are what the open file was opened with.
            match unsafe { SystemFile::open(self.file.vfs, self.file.name, self.file.flags) } {
                Ok(file) => self.file = file,
                Err(_) => return ffi::SQLITE_BUSY,
            }
        }
        let read = self.follower.begin_read();
        // SAFETY: the file is open.
        let code = unsafe { call!(self.file, xLock, ffi::SQLITE_LOCK_SHARED) };
        if code != ffi::SQLITE_OK {
            return code;
        }
        // The state is looked up by path, so it is this file's only if that is still there.
        let Some(state) = self
            .follower
            .whole_state()
            .filter(|_| !self.file.has_moved())
        else {
            // SAFETY: the file is open.
            unsafe { call!(self.file, xUnlock, ffi::SQLITE_LOCK_NONE) };
            return ffi::SQLITE_BUSY;
        };
        (self.read, self.state) = (Some(read), state);
        ffi::SQLITE_OK
    }

    /// Corrects the header's fields among `bytes`, which were read at `offset`.
    fn correct(&self, bytes: &mut [u8], offset: i64) {
        let format = (JOURNAL_FORMAT.0..).zip(JOURNAL_FORMAT.1);
        for (position, value) in format.chain((CHANGE_COUNTER..).zip(self.state.to_be_bytes())) {
            if let Some(byte) = usize::try_from(position - offset)
                .ok()
                .and_then(|i| bytes.get_mut(i))
            {
                *byte = value;
            }
        }
    }
}

#[cfg(unix)]
fn path_of(name: &CStr) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name.to_bytes()).into()
}

/// SQLite's names are UTF-8 there.
#[cfg(not(unix))]
fn path_of(name: &CStr) -> PathBuf {
    name.to_string_lossy().into_owned().into()
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    actual_flags: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is the `Vfs` that was registered, `file` has room for a file of either VFS,
    // and SQLite keeps the name of a database until it has closed it.
    unsafe {
        let system = (*vfs.cast::<Vfs>()).system;
        // Others are the temporary files of sorting.
        if flags & ffi::SQLITE_OPEN_MAIN_DB == 0 || name.is_null() {
            let open = |open: unsafe extern "C" fn(_, _, _, _, _) -> _| {
                open(system, name, file, flags, actual_flags)
            };
            return (*system).xOpen.map_or(ffi::SQLITE_CANTOPEN, open);
        }
        (*file).pMethods = ptr::null();
        let opened = match SystemFile::open(system, name, flags) {
            Ok(opened) => opened,
            Err(code) => return code,
        };
        if let Some(actual_flags) = actual_flags.as_mut() {
            *actual_flags = flags;
        }
        file.cast::<Replica>().write(Replica {
            base: sqlite3_file {
                pMethods: &raw const METHODS,
            },
            file: opened,
            follower: Follower::of(&path_of(CStr::from_ptr(name))),
            read: None,
            state: 0,
        });
    }
    ffi::SQLITE_OK
}

/// A method of the file, in which `$replica` is the `Replica` that it is called on.
macro_rules! method {
    (|$replica:pat_param $(, $name:ident: $type:ty)*| $body:expr) => {{
        unsafe extern "C" fn method(file: *mut sqlite3_file $(, $name: $type)*) -> c_int {
            // SAFETY: these methods belong only to files that `open` made. SQLite calls them on
            // one thread at a time, with the arguments that the system's methods expect.
            unsafe {
                let $replica = &mut *file.cast::<Replica>();
                $body
            }
        }
        Some(method)
    }};
}

/// Version 1 has no shared memory and no mapping, so every read comes through here.
static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: method!(|replica| {
        ptr::drop_in_place(replica);
        ffi::SQLITE_OK
    }),
    xRead: method!(
        |replica, buffer: *mut c_void, length: c_int, offset: sqlite3_int64| {
            let code = call!(replica.file, xRead, buffer, length, offset);
            if code == ffi::SQLITE_OK {
                replica.correct(
                    std::slice::from_raw_parts_mut(buffer.cast(), length as usize),
                    offset,
                );
            }
            code
        }
    ),
    xLock: method!(|replica, level: c_int| match level {
        ffi::SQLITE_LOCK_SHARED if replica.read.is_some() => ffi::SQLITE_OK,
        ffi::SQLITE_LOCK_SHARED => replica.begin_read(),
        _ => ffi::SQLITE_READONLY,
    }),
    xUnlock: method!(|replica, level: c_int| {
        let code = call!(replica.file, xUnlock, level);
        replica.read.take_if(|_| level == ffi::SQLITE_LOCK_NONE);
        code
    }),
    xFileSize: method!(|replica, size: *mut sqlite3_int64| call!(replica.file, xFileSize, size)),
    xCheckReservedLock: method!(|replica, is_held: *mut c_int| call!(
        replica.file,
        xCheckReservedLock,
        is_held
    )),
    xFileControl: method!(|replica, request: c_int, data: *mut c_void| call!(
        replica.file,
        xFileControl,
        request,
        data
    )),
    xSectorSize: method!(|replica| call!(replica.file, xSectorSize)),
    xDeviceCharacteristics: method!(|replica| call!(replica.file, xDeviceCharacteristics)),
    xWrite: method!(
        |_, _bytes: *const c_void, _length: c_int, _at: sqlite3_int64| ffi::SQLITE_READONLY
    ),
    xTruncate: method!(|_, _size: sqlite3_int64| ffi::SQLITE_READONLY),
    xSync: method!(|_, _flags: c_int| ffi::SQLITE_READONLY),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};
