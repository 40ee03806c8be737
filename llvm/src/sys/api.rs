//! The part of LLVM's C API that workers use, bound at run time. It is the same from LLVM 14 to 22.
#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;

use libloading::Library;

/// Any of the API's opaque references.
pub type Ref = *mut c_void;

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// From LLVM 22, where the values of cases are no longer operands.
            pub LLVMGetSwitchCaseValue: Option<unsafe extern "C" fn(Ref, c_uint) -> Ref>,
            library: Library,
        }

        impl Api {
            /// Loads the library for the rest of the process's life.
            pub fn load(path: &Path) -> Result<&'static Self, libloading::Error> {
                // SAFETY: this is the library that the user's `opt` loads, and each signature is that
                // of LLVM's headers. The library is never closed, so the pointers stay valid.
                unsafe {
                    let library = open(path)?;
                    Ok(Box::leak(Box::new(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        LLVMGetSwitchCaseValue: library.get("LLVMGetSwitchCaseValue").ok().map(|symbol| *symbol),
                        library,
                    })))
                }
            }
        }
    };
}

api! {
    LLVMParseCommandLineOptions(c_int, *const *const c_char, *const c_char);
    LLVMContextCreate() -> Ref;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, *const c_char) -> Ref;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut *mut c_char) -> c_int;
    LLVMGetTarget(Ref) -> *const c_char;
    LLVMGetDataLayoutStr(Ref) -> *const c_char;
    LLVMGetTargetFromTriple(*const c_char, *mut Ref, *mut *mut c_char) -> c_int;
    LLVMCreateTargetMachine(Ref, *const c_char, *const c_char, *const c_char, c_int, c_int, c_int) -> Ref;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMRunPasses(Ref, *const c_char, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> *mut c_char;
    LLVMVerifyModule(Ref, c_int, *mut *mut c_char) -> c_int;
    LLVMVerifyFunction(Ref, c_int) -> c_int;
    LLVMPrintModuleToString(Ref) -> *mut c_char;
    LLVMDisposeMessage(*mut c_char);
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);

    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetFirstGlobalAlias(Ref) -> Ref;
    LLVMGetNextGlobalAlias(Ref) -> Ref;
    LLVMGetFirstGlobalIFunc(Ref) -> Ref;
    LLVMGetNextGlobalIFunc(Ref) -> Ref;
    LLVMGetFirstNamedMetadata(Ref) -> Ref;
    LLVMGetNextNamedMetadata(Ref) -> Ref;
    LLVMGetNamedMetadataName(Ref, *mut usize) -> *const c_char;
    LLVMGetNamedMetadataNumOperands(Ref, *const c_char) -> c_uint;
    LLVMGetNamedMetadataOperands(Ref, *const c_char, *mut Ref);
    LLVMGetModuleInlineAsm(Ref, *mut usize) -> *const u8;
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMRemoveBasicBlockFromParent(Ref);
    LLVMAppendExistingBasicBlock(Ref, Ref);
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMIsABlockAddress(Ref) -> Ref;
    LLVMIsADbgInfoIntrinsic(Ref) -> Ref;

    LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    LLVMSetValueName2(Ref, *const u8, usize);
    LLVMGetLinkage(Ref) -> c_int;
    LLVMGetSection(Ref) -> *const c_char;
    LLVMGetComdat(Ref) -> Ref;
    LLVMIsGlobalConstant(Ref) -> c_int;
    LLVMIsExternallyInitialized(Ref) -> c_int;
    LLVMGetFunctionCallConv(Ref) -> c_uint;
    LLVMGetGC(Ref) -> *const c_char;
    LLVMCountParams(Ref) -> c_uint;
    LLVMGetParam(Ref, c_uint) -> Ref;
    LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    LLVMGetEnumAttributeKindForName(*const u8, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMGlobalCopyAllMetadata(Ref, *mut usize) -> Ref;
    LLVMHasMetadata(Ref) -> c_int;
    LLVMInstructionGetAllMetadataOtherThanDebugLoc(Ref, *mut usize) -> Ref;
    LLVMValueMetadataEntriesGetKind(Ref, c_uint) -> c_uint;
    LLVMValueMetadataEntriesGetMetadata(Ref, c_uint) -> Ref;
    LLVMDisposeValueMetadataEntries(Ref);

    LLVMGetInstructionOpcode(Ref) -> c_int;
    LLVMGetNumOperands(Ref) -> c_int;
    LLVMGetOperand(Ref, c_uint) -> Ref;
    LLVMGetIncomingBlock(Ref, c_uint) -> Ref;
    LLVMGetNumSuccessors(Ref) -> c_uint;
    LLVMGetAllocatedType(Ref) -> Ref;
    LLVMGetGEPSourceElementType(Ref) -> Ref;
    LLVMGetCalledFunctionType(Ref) -> Ref;
    LLVMGetNumArgOperands(Ref) -> c_uint;
    LLVMGetCallSiteAttributeCount(Ref, c_uint) -> c_uint;
    LLVMGetCallSiteAttributes(Ref, c_uint, *mut Ref);
    LLVMGetNumMaskElements(Ref) -> c_uint;
    LLVMGetMaskValue(Ref, c_uint) -> c_int;
    LLVMGetNumIndices(Ref) -> c_uint;
    LLVMGetIndices(Ref) -> *const c_uint;
}

/// The index of a function's own attributes; its result has 0, and its parameters follow.
pub const FUNCTION_INDEX: c_uint = c_uint::MAX;

impl Api {
    /// Registers every target that the library was built with. The cost models of passes need them.
    pub fn initialize_targets(&self) {
        const TARGETS: &str = "AArch64 AMDGPU ARC ARM AVR BPF CSKY DirectX Hexagon Lanai LoongArch M68k MSP430 \
                               Mips NVPTX PowerPC RISCV SPIRV Sparc SystemZ VE WebAssembly X86 XCore Xtensa";
        for target in TARGETS.split_whitespace() {
            for part in ["TargetInfo", "Target", "TargetMC", "AsmParser"] {
                // SAFETY: where these functions exist they take and return nothing.
                unsafe {
                    let name = format!("LLVMInitialize{target}{part}");
                    if let Ok(initialize) = self.library.get::<unsafe extern "C" fn()>(name.as_str()) {
                        initialize();
                    }
                }
            }
        }
    }
}

/// Binds every symbol now, or each forked copy of the worker would bind them again.
unsafe fn open(path: &Path) -> Result<Library, libloading::Error> {
    use libloading::os::unix;
    // SAFETY: the caller vouches for the library's initialisers.
    unsafe { unix::Library::open(Some(path), unix::RTLD_NOW | unix::RTLD_GLOBAL).map(Library::from) }
}

/// Follows one of LLVM's linked lists.
///
/// # Safety
/// `first` is null or of the kind that `next` takes, and an item stays in its list until the next one is asked for.
pub unsafe fn list(first: Ref, next: unsafe extern "C" fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    // SAFETY: by the caller's promise.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// # Safety
/// `value` is a live value, which keeps its name while the result is in use.
pub unsafe fn name_of<'a>(api: &Api, value: Ref) -> &'a [u8] {
    let mut length = 0;
    // SAFETY: LLVM returns `length` bytes, and a pointer that may be null only if there are none.
    unsafe {
        let start = (api.LLVMGetValueName2)(value, &mut length);
        if length == 0 { &[] } else { std::slice::from_raw_parts(start, length) }
    }
}
