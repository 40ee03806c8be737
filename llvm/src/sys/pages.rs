//! Moves libLLVM's code into huge pages.
//!
//! A fork does not inherit the page tables of a mapped file, so each one faults in again all the code that
//! its pass runs, and that can cost as much as the pass. Anonymous huge pages are inherited with some
//! sixty entries. The price is a private copy of the library in each worker, about 130 MB.

use std::ops::Range;
use std::path::Path;

const HUGE_PAGE: usize = 2 << 20;

/// Does nothing where the kernel has no transparent huge pages. Only a worker may call it.
pub fn make_huge(library: &Path) {
    let mode = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    let (Ok(mode), Ok(maps)) = (mode, std::fs::read_to_string("/proc/self/maps")) else { return };
    let lines =
        maps.lines().filter(|line| line.ends_with(&*library.to_string_lossy()) && !mode.contains("[never]"));
    for (range, protection) in lines.filter_map(read_only_mapping) {
        let whole_pages = range.start.next_multiple_of(HUGE_PAGE)..range.end / HUGE_PAGE * HUGE_PAGE;
        if !whole_pages.is_empty() {
            replace(whole_pages, protection);
        }
    }
}

fn read_only_mapping(line: &str) -> Option<(Range<usize>, i32)> {
    let mut fields = line.split_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let protection = match fields.next()? {
        "r--p" => libc::PROT_READ,
        "r-xp" => libc::PROT_READ | libc::PROT_EXEC,
        _ => return None,
    };
    Some((usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?, protection))
}

#[cfg(target_os = "linux")]
fn replace(range: Range<usize>, protection: i32) {
    let (length, original) =
        (range.len(), std::ptr::with_exposed_provenance_mut::<libc::c_void>(range.start));
    let (writable, anonymous) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the range is mapped, readable and never written, and the worker's one thread is not running
    // the library's code. The copy takes its place in one step, with the same bytes and protection; if a
    // step before that fails, the original stays. Only what is left of the scratch mapping is unmapped.
    unsafe {
        let scratch = libc::mmap(std::ptr::null_mut(), length + HUGE_PAGE, writable, anonymous, -1, 0);
        if scratch == libc::MAP_FAILED {
            return;
        }
        let copy = scratch.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        if libc::madvise(copy, length, libc::MADV_HUGEPAGE) == 0 {
            std::ptr::copy_nonoverlapping(original.cast::<u8>(), copy.cast::<u8>(), length);
            if libc::mprotect(copy, length, protection) == 0 {
                libc::mremap(copy, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, original);
            }
        }
        libc::munmap(scratch, length + HUGE_PAGE);
    }
}

#[cfg(not(target_os = "linux"))]
fn replace(_range: Range<usize>, _protection: i32) {}
