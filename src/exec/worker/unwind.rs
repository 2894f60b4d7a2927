//! Reads the call stack of a stopped thread, from its memory and the ELF files that it has mapped.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder, UnwinderNative,
};
use memmap2::Mmap;
use nix::sys::ptrace;
use nix::unistd::Pid;
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process};
use regex::regex;

const PAGE: u64 = 4096;

pub struct AddressSpace {
    unwinder: UnwinderNative<Section, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
    /// The files whose functions are worth naming.
    files: Vec<MappedFile>,
    memory: File,
}

struct MappedFile {
    bytes: Rc<Mmap>,
    addresses: Range<u64>,
    /// What is added to an address in the file to get the one in memory.
    bias: u64,
}

#[derive(Clone, Default)]
struct Section(Option<Rc<Mmap>>, Range<usize>);

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_ref().and_then(|file| file.get(self.1.clone())).unwrap_or_default()
    }
}

impl AddressSpace {
    /// Returns `None` for a shell or an emulator, whose stack says nothing of what it runs.
    pub fn of(thread: Pid) -> Option<Self> {
        let process = Process::new(thread.as_raw()).ok()?;
        if regex!(r"^(?:(?:ba|da)?sh$|qemu-|busybox)").is_match(name(&process.exe().ok()?)) {
            return None;
        }
        let (unwinder, cache) = (UnwinderNative::new(), CacheNative::new());
        let mut space = Self { unwinder, cache, files: Vec::new(), memory: process.mem().ok()? };
        for map in process.maps().ok()? {
            if let (MMapPath::Path(path), true) =
                (&map.pathname, map.perms.contains(MMPermissions::EXECUTE))
            {
                space.add(path, &map);
            }
        }
        Some(space)
    }

    fn add(&mut self, path: &Path, map: &MemoryMap) -> Option<()> {
        // SAFETY: Linux keeps a running program from being written to, and toolchains are read-only.
        let bytes = Rc::new(unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?);
        let elf: ElfFile64 = ElfFile64::parse(&bytes[..]).ok()?;
        let starts_in_map = |offset: u64| offset < map.offset + PAGE;
        let segment = elf.segments().filter(|own| starts_in_map(own.file_range().0)).last()?;
        let bias = (map.address.0.wrapping_sub(map.offset))
            .wrapping_add(segment.file_range().0.wrapping_sub(segment.address()));
        let addresses_of = |name| {
            let section = elf.section_by_name(name)?;
            Some(section.address()..section.address() + section.size())
        };
        let data_of = |name| {
            let (start, size) = elf.section_by_name(name)?.file_range()?;
            Some(Section(Some(bytes.clone()), start as usize..(start + size) as usize))
        };
        let sections = ExplicitModuleSectionInfo {
            base_svma: 0,
            text_svma: addresses_of(".text"),
            got_svma: addresses_of(".got"),
            eh_frame_svma: addresses_of(".eh_frame"),
            eh_frame: data_of(".eh_frame"),
            eh_frame_hdr_svma: addresses_of(".eh_frame_hdr"),
            eh_frame_hdr: data_of(".eh_frame_hdr"),
            ..ExplicitModuleSectionInfo::default()
        };
        let addresses = map.address.0..map.address.1;
        self.unwinder.add_module(Module::new(String::new(), addresses.clone(), bias, sections));
        if !regex!(r"^(?:lib(?:c|m|pthread|stdc\+\+|gcc_s)[.-]|ld-)").is_match(name(path)) {
            self.files.push(MappedFile { bytes, addresses, bias });
        }
        Some(())
    }

    /// Returns an address within each of the innermost functions.
    pub fn frames(&mut self, thread: Pid, limit: usize) -> Vec<u64> {
        let Some((counter, registers)) = registers(thread) else { return Vec::new() };
        let mut pages = HashMap::new();
        let mut read = |address: u64| {
            let (start, within) = (address - address % PAGE, (address % PAGE) as usize);
            let page = pages.entry(start).or_insert_with(|| {
                let mut page = vec![0; PAGE as usize];
                self.memory.read_exact_at(&mut page, start).ok().map(|()| page)
            });
            let word = page.as_ref().and_then(|page| page[within..].first_chunk());
            word.map(|word| u64::from_ne_bytes(*word)).ok_or(())
        };
        let mut frames = self.unwinder.iter_frames(counter, registers, &mut self.cache, &mut read);
        std::iter::from_fn(|| Some(frames.next().ok()??.address_for_lookup())).take(limit).collect()
    }

    /// Finds the symbol of each address that has one.
    pub fn symbols(&self, addresses: impl Iterator<Item = u64>) -> HashMap<u64, String> {
        let addresses = BTreeSet::from_iter(addresses);
        let mut names = HashMap::new();
        let is_used = |file: &&MappedFile| addresses.range(file.addresses.clone()).next().is_some();
        for file in self.files.iter().filter(is_used) {
            let Ok(elf): Result<ElfFile64, _> = ElfFile64::parse(&file.bytes[..]) else { continue };
            let symbols = elf.symbols().chain(elf.dynamic_symbols());
            for symbol in symbols.filter(|symbol| symbol.kind() == SymbolKind::Text) {
                let start = symbol.address().wrapping_add(file.bias);
                for &address in addresses.range(start..start.saturating_add(symbol.size())) {
                    names.extend(symbol.name().map(|name| (address, name.to_owned())));
                }
            }
        }
        names
    }
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn stack_pointer(thread: Pid) -> Option<u64> {
    Some(registers(thread)?.1.sp())
}

/// Returns the program counter, and the registers that the unwinder starts from.
fn registers(thread: Pid) -> Option<(u64, UnwindRegsNative)> {
    let own = ptrace::getregset::<ptrace::regset::NT_PRSTATUS>(thread).ok()?;
    #[cfg(target_arch = "x86_64")]
    return Some((own.rip, UnwindRegsNative::new(own.rip, own.rsp, own.rbp)));
    #[cfg(target_arch = "aarch64")]
    return Some((own.pc, UnwindRegsNative::new(own.regs[30], own.sp, own.regs[29])));
}
