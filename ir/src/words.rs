//! The few keywords that the parser must recognise. All others are opaque tokens.

use std::sync::LazyLock;

use crate::lexer::word_key;

macro_rules! opcodes {
    ($($variant:ident $name:literal)*) => {
        /// What an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $($variant,)*
            /// A `#dbg_` record. Only in modules parsed with debug info.
            DebugRecord,
            /// An opcode newer than this parser.
            Other,
        }

        impl Opcode {
            /// Every opcode that has a keyword.
            pub const ALL: &[Opcode] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::DebugRecord => "debug record",
                    Self::Other => "other",
                }
            }
        }
    };
}

// The predicates below rely on this order.
opcodes! {
    Ret "ret" Br "br" Switch "switch" IndirectBr "indirectbr" Resume "resume" Unreachable "unreachable"
    CleanupRet "cleanupret" CatchRet "catchret" CatchSwitch "catchswitch" Invoke "invoke" CallBr "callbr"
    Add "add" FAdd "fadd" Sub "sub" FSub "fsub" Mul "mul" FMul "fmul" UDiv "udiv" SDiv "sdiv" FDiv "fdiv"
    URem "urem" SRem "srem" FRem "frem" Shl "shl" LShr "lshr" AShr "ashr" And "and" Or "or" Xor "xor"
    ICmp "icmp" FCmp "fcmp"
    Trunc "trunc" ZExt "zext" SExt "sext" FpToUi "fptoui" FpToSi "fptosi" UiToFp "uitofp" SiToFp "sitofp"
    FpTrunc "fptrunc" FpExt "fpext" PtrToInt "ptrtoint" PtrToAddr "ptrtoaddr" IntToPtr "inttoptr"
    BitCast "bitcast" AddrSpaceCast "addrspacecast"
    FNeg "fneg" Alloca "alloca" Load "load" Store "store" GetElementPtr "getelementptr" Fence "fence"
    CmpXchg "cmpxchg" AtomicRmw "atomicrmw" Phi "phi" Call "call" Select "select" VaArg "va_arg"
    ExtractElement "extractelement" InsertElement "insertelement" ShuffleVector "shufflevector"
    ExtractValue "extractvalue" InsertValue "insertvalue" LandingPad "landingpad" CleanupPad "cleanuppad"
    CatchPad "catchpad" Freeze "freeze"
}

impl Opcode {
    pub fn is_terminator(self) -> bool {
        self <= Self::CallBr
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    /// Arithmetic and comparisons: two operands that share one written type.
    pub fn is_binary(self) -> bool {
        (Self::Add..=Self::FCmp).contains(&self)
    }

    pub fn is_cast(self) -> bool {
        (Self::Trunc..=Self::AddrSpaceCast).contains(&self)
    }

    pub(crate) fn never_has_result(self) -> bool {
        self <= Self::CatchRet || matches!(self, Self::Store | Self::Fence | Self::DebugRecord | Self::Other)
    }

    /// The fewest tokens that can follow the opcode.
    pub(crate) fn fewest_tokens(self) -> u32 {
        match self {
            Self::Unreachable | Self::Other => 0,
            Self::Store => 5,
            Self::Select => 8,
            Self::Load | Self::GetElementPtr => 4,
            Self::Br => 2,
            _ if self.is_binary() || self.is_cast() || self.is_call() => 4,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Word {
    Unknown,
    Opcode(Opcode),
    /// `tail` and its kin.
    CallPrefix,
    /// A flag or parameter attribute, whose place among its neighbours means nothing.
    Flag,
    Type,
    /// A type follows.
    BeforeType,
    /// A value follows with no type.
    BeforeValue,
    /// Ends the attributes of a function header.
    HeaderField,
    /// Likewise, and a typed constant follows.
    HeaderConstant,
    Comdat,
    BlockAddress,
    /// Never starts an instruction or a top-level item.
    Continuation,
    TopLevel,
    UseListOrder,
}

const CLASSES: &[(Word, &str)] = &[
    (Word::CallPrefix, "tail musttail notail"),
    (
        Word::Flag,
        "nuw nsw nusw exact inbounds disjoint nneg samesign nnan ninf nsz arcp contract afn reassoc fast \
         noundef nonnull noalias nocapture nofree readonly readnone writeonly signext zeroext inreg returned \
         immarg writable dead_on_unwind nest",
    ),
    (Word::Type, "void ptr label token half bfloat float double fp128 x86_fp80 ppc_fp128 x86_mmx x86_amx"),
    (Word::Type, "i1 i8 i16 i32 i64"),
    (Word::BeforeType, "x to catch filter metadata"),
    (Word::BeforeValue, "within from"),
    (Word::HeaderField, "section partition gc"),
    (Word::HeaderConstant, "prefix prologue personality"),
    (Word::Comdat, "comdat"),
    (Word::BlockAddress, "blockaddress"),
    (
        Word::Continuation,
        "unwind cleanup align addrspace null undef poison zeroinitializer true false c asm global constant \
         nounwind unnamed_addr local_unnamed_addr",
    ),
    (Word::TopLevel, "define declare attributes target module source_filename deplibs"),
    (Word::UseListOrder, "uselistorder uselistorder_bb"),
];

/// An open-addressed table from the keys of words to their classes.
pub(crate) struct Words([(u64, Word); Self::SLOTS]);

impl Words {
    const SLOTS: usize = 2048;

    pub fn get() -> &'static Self {
        static WORDS: LazyLock<Words> = LazyLock::new(Words::build);
        &WORDS
    }

    #[inline]
    pub fn class(&self, key: u64) -> Word {
        self.0[self.slot(key)].1
    }

    #[inline]
    fn slot(&self, key: u64) -> usize {
        let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 53) as usize;
        while self.0[slot].0 != key && self.0[slot].0 != 0 {
            slot = (slot + 1) % Self::SLOTS;
        }
        slot
    }

    fn build() -> Self {
        let opcodes = Opcode::ALL.iter().map(|&opcode| (Word::Opcode(opcode), opcode.name()));
        let mut words = Self([(0, Word::Unknown); Self::SLOTS]);
        for (class, list) in opcodes.chain(CLASSES.iter().copied()) {
            for key in list.split_whitespace().map(|word| word_key(word.as_bytes())) {
                words.0[words.slot(key)] = (key, class);
            }
        }
        words
    }
}
