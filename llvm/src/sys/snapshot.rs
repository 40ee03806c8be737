//! Tells which functions a pass touched, at a small part of the cost of printing them.
//!
//! A snapshot hashes the module as it lies in memory. Types, constants, attributes and metadata are
//! unique in their context, so their addresses stand for their content; snapshots can therefore be
//! compared only within one process and its forked copies. What a pass says it preserved is no
//! substitute: several of LLVM's own change code and report that they kept everything.
//!
//! The C API has no getter for many flags, and each release adds more. They all live in the header of
//! `llvm::Value`, whose 24 bytes are hashed without being interpreted. The header also holds the head
//! of the use list, so a function may count as touched and yet print as before; the reverse must never
//! happen. Debug locations and debug records are not hashed.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, c_char, c_uint};

use super::api::{Api, FUNCTION_INDEX, Ref, list, name_of};
use super::module::{Function, Module};

/// Values of the C API's `LLVMOpcode` and `LLVMLinkage`, which never change.
const SWITCH: i32 = 3;
const INVOKE: i32 = 5;
const ALLOCA: i32 = 26;
const GET_ELEMENT_PTR: i32 = 29;
const PHI: i32 = 44;
const CALL: i32 = 45;
const SHUFFLE_VECTOR: i32 = 52;
const EXTRACT_VALUE: i32 = 53;
const INSERT_VALUE: i32 = 54;
const CALL_BR: i32 = 67;
const PRIVATE_LINKAGE: i32 = 9;

#[derive(PartialEq, Eq)]
pub struct Snapshot {
    /// All but the bodies of functions.
    outline: u64,
    /// What each global contributes to the functions that use it: its name, or its content if it is private.
    identities: HashMap<Ref, u64>,
    /// Each definition's header and body.
    bodies: HashMap<Function, u64>,
}

impl Snapshot {
    /// The bodies of `excluded` are not read: no pass runs on them.
    pub fn take(module: &Module, excluded: &HashSet<Function>) -> Self {
        let api = module.api;
        let mut snapshot = Self { outline: 0, identities: HashMap::new(), bodies: HashMap::new() };
        let mut outline = Hasher::new(api);
        // SAFETY: every reference comes from the module's own lists, which nothing changes meanwhile,
        // and goes only to functions that take its kind.
        unsafe {
            let mut note = |global: Ref, content: u64| {
                let mut identity = Hasher::new(api);
                identity.bytes(name_of(api, global));
                if (api.LLVMGetLinkage)(global) == PRIVATE_LINKAGE {
                    identity.word(content);
                }
                outline.value(global);
                outline.word(content);
                outline.word(identity.state);
                snapshot.identities.insert(global, identity.state);
            };
            for variable in list((api.LLVMGetFirstGlobal)(module.raw), api.LLVMGetNextGlobal) {
                note(variable, Hasher::new(api).variable(variable));
            }
            let aliases = list((api.LLVMGetFirstGlobalAlias)(module.raw), api.LLVMGetNextGlobalAlias);
            for alias in
                aliases.chain(list((api.LLVMGetFirstGlobalIFunc)(module.raw), api.LLVMGetNextGlobalIFunc))
            {
                let mut hasher = Hasher::new(api);
                hasher.global(alias);
                note(alias, hasher.state);
            }
            for function in list((api.LLVMGetFirstFunction)(module.raw), api.LLVMGetNextFunction) {
                let mut hasher = Hasher::new(api);
                hasher.header(function);
                let header = hasher.state;
                if !(api.LLVMGetFirstBasicBlock)(function).is_null() {
                    if !excluded.contains(&Function(function)) {
                        hasher.body(function);
                    }
                    snapshot.bodies.insert(Function(function), hasher.state);
                }
                note(
                    function,
                    if (api.LLVMGetLinkage)(function) == PRIVATE_LINKAGE { hasher.state } else { header },
                );
            }
            outline.module_extras(module.raw);
        }
        snapshot.outline = outline.state;
        snapshot
    }

    /// The definitions that print as they did at the time of `earlier`.
    pub fn untouched_since(&self, earlier: &Self) -> HashSet<Function> {
        let altered =
            |(global, now): (&Ref, &u64)| earlier.identities.get(global).is_some_and(|then| then != now);
        if self.identities.iter().any(altered) {
            return HashSet::new();
        }
        self.bodies.iter().filter(|&(f, now)| earlier.bodies.get(f) == Some(now)).map(|(&f, _)| f).collect()
    }
}

/// Its `unsafe` methods each need a live value of the kind that their parameter's name says.
struct Hasher {
    api: &'static Api,
    state: u64,
    buffer: Vec<Ref>,
}

impl Hasher {
    fn new(api: &'static Api) -> Self {
        Self { api, state: 1, buffer: Vec::new() }
    }

    /// For a given word this permutes the state, so one differing word always gives a differing hash.
    fn word(&mut self, word: u64) {
        self.state = (self.state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    }

    fn address(&mut self, reference: Ref) {
        self.word(reference.addr() as u64);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.word(xxhash_rust::xxh3::xxh3_64(bytes));
    }

    unsafe fn text(&mut self, text: *const c_char) {
        // SAFETY: the C API returns null or a C string.
        self.bytes(if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() });
    }

    /// Words `range` of the object. The read is volatile because spare bits may never have been written.
    unsafe fn raw(&mut self, object: Ref, range: std::ops::Range<usize>) {
        for index in range {
            // SAFETY: callers stay within the object, which is aligned for pointers.
            self.word(unsafe { object.cast::<usize>().add(index).read_volatile() } as u64);
        }
    }

    unsafe fn value(&mut self, value: Ref) {
        self.address(value);
        // SAFETY: LLVM asserts at compile time that a `Value` is two pointers and two 32-bit words.
        unsafe { self.raw(value, 0..2 + 8 / size_of::<usize>()) };
    }

    unsafe fn operands(&mut self, user: Ref) -> c_uint {
        // SAFETY: the indices are below the count.
        unsafe {
            let count = (self.api.LLVMGetNumOperands)(user) as c_uint;
            (0..count).for_each(|index| self.address((self.api.LLVMGetOperand)(user, index)));
            count
        }
    }

    unsafe fn global(&mut self, global: Ref) {
        let after_value = 2 + 8 / size_of::<usize>();
        // SAFETY: a `GlobalValue` goes on with its value's type and then with the bits of its linkage,
        // visibility and alignment, and has a pointer to its module after those.
        unsafe {
            self.raw(global, after_value..after_value + 2);
            self.operands(global);
        }
    }

    unsafe fn object(&mut self, function_or_variable: Ref) {
        let (api, object) = (self.api, function_or_variable);
        // SAFETY: both kinds are global objects.
        unsafe {
            self.global(object);
            self.text((api.LLVMGetSection)(object));
            self.address((api.LLVMGetComdat)(object));
            self.metadata(object, api.LLVMGlobalCopyAllMetadata);
        }
    }

    unsafe fn variable(mut self, variable: Ref) -> u64 {
        // SAFETY: by the caller's promise.
        unsafe {
            self.object(variable);
            self.word((self.api.LLVMIsGlobalConstant)(variable) as u64);
            self.word((self.api.LLVMIsExternallyInitialized)(variable) as u64);
        }
        self.state
    }

    unsafe fn header(&mut self, function: Ref) {
        let api = self.api;
        // SAFETY: the indices are below the count.
        unsafe {
            self.object(function);
            self.word((api.LLVMGetFunctionCallConv)(function).into());
            self.text((api.LLVMGetGC)(function));
            let count = (api.LLVMCountParams)(function);
            self.attributes(function, count, api.LLVMGetAttributeCountAtIndex, api.LLVMGetAttributesAtIndex);
        }
    }

    unsafe fn body(&mut self, function: Ref) {
        let api = self.api;
        // SAFETY: arguments and blocks are values, and the lists are not changed.
        unsafe {
            (0..(api.LLVMCountParams)(function))
                .for_each(|index| self.value((api.LLVMGetParam)(function, index)));
            for block in list((api.LLVMGetFirstBasicBlock)(function), api.LLVMGetNextBasicBlock) {
                // Not its header: that holds a flag for the cached order of its instructions.
                self.address(block);
                self.address((api.LLVMGetFirstUse)(block));
                for instruction in list((api.LLVMGetFirstInstruction)(block), api.LLVMGetNextInstruction) {
                    self.instruction(instruction);
                }
            }
        }
    }

    unsafe fn instruction(&mut self, instruction: Ref) {
        let api = self.api;
        // SAFETY: each getter is called only for the opcodes that it is for, with indices below their counts.
        unsafe {
            self.value(instruction);
            let operands = self.operands(instruction);
            match (api.LLVMGetInstructionOpcode)(instruction) {
                PHI => (0..operands).for_each(|i| self.address((api.LLVMGetIncomingBlock)(instruction, i))),
                ALLOCA => self.address((api.LLVMGetAllocatedType)(instruction)),
                GET_ELEMENT_PTR => self.address((api.LLVMGetGEPSourceElementType)(instruction)),
                CALL | INVOKE | CALL_BR => {
                    self.address((api.LLVMGetCalledFunctionType)(instruction));
                    let count = (api.LLVMGetNumArgOperands)(instruction);
                    self.attributes(
                        instruction,
                        count,
                        api.LLVMGetCallSiteAttributeCount,
                        api.LLVMGetCallSiteAttributes,
                    );
                }
                SHUFFLE_VECTOR => (0..(api.LLVMGetNumMaskElements)(instruction))
                    .for_each(|i| self.word((api.LLVMGetMaskValue)(instruction, i) as u64)),
                EXTRACT_VALUE | INSERT_VALUE => (0..(api.LLVMGetNumIndices)(instruction) as usize)
                    .for_each(|i| self.word((*(api.LLVMGetIndices)(instruction).add(i)).into())),
                SWITCH => {
                    if let Some(case_value) = api.LLVMGetSwitchCaseValue {
                        (1..(api.LLVMGetNumSuccessors)(instruction))
                            .for_each(|i| self.address(case_value(instruction, i)));
                    }
                }
                _ => {}
            }
            if (api.LLVMHasMetadata)(instruction) != 0 {
                self.metadata(instruction, api.LLVMInstructionGetAllMetadataOtherThanDebugLoc);
            }
        }
    }

    unsafe fn attributes(
        &mut self,
        owner: Ref,
        parameters: c_uint,
        count: unsafe extern "C" fn(Ref, c_uint) -> c_uint,
        copy: unsafe extern "C" fn(Ref, c_uint, *mut Ref),
    ) {
        for index in (0..=parameters).chain([FUNCTION_INDEX]) {
            // SAFETY: the buffer has room for as many attributes as LLVM has just counted.
            unsafe {
                self.buffer.resize(count(owner, index) as usize, std::ptr::null_mut());
                if !self.buffer.is_empty() {
                    copy(owner, index, self.buffer.as_mut_ptr());
                }
            }
            self.buffered();
        }
    }

    unsafe fn metadata(&mut self, owner: Ref, copy: unsafe extern "C" fn(Ref, *mut usize) -> Ref) {
        let mut count = 0;
        // SAFETY: the entries are read below their count, and then freed.
        unsafe {
            let entries = copy(owner, &mut count);
            for index in 0..count as c_uint {
                self.word((self.api.LLVMValueMetadataEntriesGetKind)(entries, index).into());
                self.address((self.api.LLVMValueMetadataEntriesGetMetadata)(entries, index));
            }
            (self.api.LLVMDisposeValueMetadataEntries)(entries);
        }
    }

    unsafe fn module_extras(&mut self, module: Ref) {
        let api = self.api;
        let mut length = 0;
        // SAFETY: names end in NUL, and the buffer has room for the operands that LLVM has just counted.
        unsafe {
            self.text((api.LLVMGetModuleInlineAsm)(module, &mut length).cast());
            self.text((api.LLVMGetTarget)(module));
            self.text((api.LLVMGetDataLayoutStr)(module));
            for node in list((api.LLVMGetFirstNamedMetadata)(module), api.LLVMGetNextNamedMetadata) {
                let name = (api.LLVMGetNamedMetadataName)(node, &mut length);
                self.text(name);
                self.buffer.resize(
                    (api.LLVMGetNamedMetadataNumOperands)(module, name) as usize,
                    std::ptr::null_mut(),
                );
                (api.LLVMGetNamedMetadataOperands)(module, name, self.buffer.as_mut_ptr());
                self.buffered();
            }
        }
    }

    fn buffered(&mut self) {
        self.word(self.buffer.len() as u64);
        for index in 0..self.buffer.len() {
            self.address(self.buffer[index]);
        }
    }
}
