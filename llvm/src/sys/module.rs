//! A module inside a worker. Nothing is ever freed: a worker's copy of it ends with its process.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr::null_mut;

use super::api::{Api, FUNCTION_INDEX, Ref, list, name_of};

const PRINT_MESSAGE_ACTION: i32 = 1;
const BROKEN: &str = "LLVM ERROR: Broken module found, compilation aborted!";

/// libLLVM, loaded and configured.
#[derive(Clone, Copy)]
pub struct Llvm(&'static Api);

pub struct Module {
    pub(super) api: &'static Api,
    pub(super) raw: Ref,
    context: Ref,
    /// Null where the module names no target, as in `opt`.
    machine: Ref,
    options: Ref,
    /// Functions whose blocks were taken out for printing, with those blocks.
    hidden: Vec<(Ref, Vec<Ref>)>,
}

/// A function of a [`Module`]. It is valid until the next pass runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function(pub(super) Ref);

impl Llvm {
    /// LLVM ignores a flag that it does not know, without a word.
    pub fn load(library: &Path, flags: &[String]) -> Result<Self, String> {
        let api = Api::load(library).map_err(|error| error.to_string())?;
        api.initialize_targets();
        let words = ["opt"].into_iter().chain(flags.iter().map(String::as_str));
        let words =
            words.map(CString::new).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        let pointers: Vec<*const c_char> = words.leak().iter().map(|word| word.as_ptr()).collect();
        // SAFETY: the strings end in NUL and are leaked, as options may keep pointers into them.
        unsafe { (api.LLVMParseCommandLineOptions)(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()) };
        Ok(Self(api))
    }

    /// Parses bitcode or text. Fails too where `opt` would treat the module otherwise than the C API does.
    pub fn parse(self, bytes: &[u8]) -> Result<Module, String> {
        let api = self.0;
        let (mut raw, mut message) = (null_mut(), null_mut());
        // SAFETY: LLVM copies the bytes and takes over the copy; `raw` is used only after success, and
        // `message` only after failure.
        unsafe {
            let context = (api.LLVMContextCreate)();
            let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                bytes.as_ptr(),
                bytes.len(),
                c"<stdin>".as_ptr(),
            );
            if (api.LLVMParseIRInContext)(context, buffer, &mut raw, &mut message) != 0 {
                return Err(text_of(message));
            }
            let triple = (api.LLVMGetTarget)(raw);
            let mut machine = null_mut();
            if *triple != 0 {
                let mut target = null_mut();
                if (api.LLVMGetTargetFromTriple)(triple, &mut target, &mut message) != 0 {
                    return Err(text_of(message));
                }
                if *(api.LLVMGetDataLayoutStr)(raw) == 0 {
                    return Err("only `opt` infers a missing data layout".to_owned());
                }
                // As in `opt`: no CPU or features but each function's own, and no optimisation level.
                machine = (api.LLVMCreateTargetMachine)(target, triple, c"".as_ptr(), c"".as_ptr(), 0, 0, 0);
            }
            let options = (api.LLVMCreatePassBuilderOptions)();
            Ok(Module { api, raw, context, machine, options, hidden: Vec::new() })
        }
    }
}

impl Module {
    pub fn run(&mut self, pipeline: &str) -> Result<(), String> {
        let pipeline = CString::new(pipeline).map_err(|error| error.to_string())?;
        // SAFETY: the references are live, and a null target machine is allowed.
        unsafe {
            let error = (self.api.LLVMRunPasses)(self.raw, pipeline.as_ptr(), self.machine, self.options);
            if error.is_null() { Ok(()) } else { Err(text_of((self.api.LLVMGetErrorMessage)(error))) }
        }
    }

    /// The functions that have bodies.
    pub fn definitions(&self) -> Vec<Function> {
        let api = self.api;
        // SAFETY: the list is of this module's functions, and is not changed meanwhile.
        unsafe {
            let all = list((api.LLVMGetFirstFunction)(self.raw), api.LLVMGetNextFunction);
            all.filter(|&function| !(api.LLVMGetFirstBasicBlock)(function).is_null()).map(Function).collect()
        }
    }

    pub fn name(&self, function: Function) -> String {
        // SAFETY: the function is live, and the name is copied at once.
        String::from_utf8_lossy(unsafe { name_of(self.api, function.0) }).into_owned()
    }

    /// Its instructions, debug intrinsics apart.
    pub fn size(&self, function: Function) -> u64 {
        let api = self.api;
        let count = |block| {
            // SAFETY: the block is live, and nothing is changed.
            unsafe {
                let all = list((api.LLVMGetFirstInstruction)(block), api.LLVMGetNextInstruction);
                all.filter(|&instruction| (api.LLVMIsADbgInfoIntrinsic)(instruction).is_null()).count() as u64
            }
        };
        self.blocks(function).into_iter().map(count).sum()
    }

    /// Makes function and loop passes skip it, by marking it `optnone`.
    pub fn exclude(&mut self, function: Function) {
        const NAME: &[u8] = b"optnone";
        // SAFETY: the function and the context are live.
        unsafe {
            let kind = (self.api.LLVMGetEnumAttributeKindForName)(NAME.as_ptr(), NAME.len());
            let attribute = (self.api.LLVMCreateEnumAttribute)(self.context, kind, 0);
            (self.api.LLVMAddAttributeAtIndex)(function.0, FUNCTION_INDEX, attribute);
        }
    }

    /// The verifier prints its findings to standard error.
    pub fn verify(&self) -> Result<(), String> {
        // SAFETY: the module is live, and no message is asked for.
        let broken = unsafe { (self.api.LLVMVerifyModule)(self.raw, PRINT_MESSAGE_ACTION, null_mut()) };
        if broken == 0 { Ok(()) } else { Err(BROKEN.to_owned()) }
    }

    pub fn verify_function(&self, function: Function) -> Result<(), String> {
        // SAFETY: the function is live.
        let broken = unsafe { (self.api.LLVMVerifyFunction)(function.0, PRINT_MESSAGE_ACTION) };
        if broken == 0 { Ok(()) } else { Err(BROKEN.to_owned()) }
    }

    /// The module as text, with the functions in `omit` as declarations. Call [`Self::restore`] before
    /// anything else.
    pub fn print_without(&mut self, omit: &HashSet<Function>) -> Vec<u8> {
        for function in self.definitions() {
            let blocks = self.blocks(function);
            self.name_addressed_blocks(&blocks);
            if omit.contains(&function) {
                for &block in &blocks {
                    // SAFETY: the block is in a function; unlinking keeps it, and its uses, alive.
                    unsafe { (self.api.LLVMRemoveBasicBlockFromParent)(block) };
                }
                self.hidden.push((function.0, blocks));
            }
        }
        self.print()
    }

    /// Just what `opt -S` would print.
    pub fn print(&self) -> Vec<u8> {
        // SAFETY: LLVM returns a C string, which is copied before it is freed.
        unsafe {
            let text = (self.api.LLVMPrintModuleToString)(self.raw);
            let bytes = CStr::from_ptr(text).to_bytes().to_vec();
            (self.api.LLVMDisposeMessage)(text);
            bytes
        }
    }

    /// Puts back the bodies that [`Self::print_without`] left out.
    pub fn restore(&mut self) {
        for (function, blocks) in self.hidden.drain(..) {
            for block in blocks {
                // SAFETY: the block was unlinked from this function, and both are live.
                unsafe { (self.api.LLVMAppendExistingBasicBlock)(function, block) };
            }
        }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        let api = self.api;
        // SAFETY: the buffer's bytes are copied before it is freed.
        unsafe {
            let buffer = (api.LLVMWriteBitcodeToMemoryBuffer)(self.raw);
            let bytes =
                std::slice::from_raw_parts((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
            let bytes = bytes.to_vec();
            (api.LLVMDisposeMemoryBuffer)(buffer);
            bytes
        }
    }

    fn blocks(&self, function: Function) -> Vec<Ref> {
        // SAFETY: the function is live, and the list is copied before it can change.
        unsafe {
            list((self.api.LLVMGetFirstBasicBlock)(function.0), self.api.LLVMGetNextBasicBlock).collect()
        }
    }

    /// To print a `blockaddress` of an unnamed block, LLVM numbers its whole function anew each time,
    /// and cannot at all once the block is unlinked.
    fn name_addressed_blocks(&self, blocks: &[Ref]) {
        const NAME: &[u8] = b"addressed";
        let api = self.api;
        for &block in blocks {
            // SAFETY: a block is a value, and naming it changes no list.
            unsafe {
                let mut uses = list((api.LLVMGetFirstUse)(block), api.LLVMGetNextUse);
                if uses.any(|used| !(api.LLVMIsABlockAddress)((api.LLVMGetUser)(used)).is_null())
                    && name_of(api, block).is_empty()
                {
                    (api.LLVMSetValueName2)(block, NAME.as_ptr(), NAME.len());
                }
            }
        }
    }
}

/// # Safety
/// `message` is a C string.
unsafe fn text_of(message: *const c_char) -> String {
    // SAFETY: by the caller's promise.
    unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned()
}
