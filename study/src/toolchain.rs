//! The toolchain that the user chose, and a second one that differs from it.

use std::path::PathBuf;

use passmap_llvm::{Opt, OptSettings, Pipeline, PipelineEdit, Toolchain};

use crate::error::{Error, refuse};
use crate::inputs::Inputs;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ToolchainChoice {
    /// A version or a path; `None` for the newest complete one.
    pub llvm: Option<String>,
    pub settings: OptSettings,
}

/// How a candidate differs from the baseline.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CandidateChange {
    pub llvm: Option<String>,
    /// If there are any, they replace the baseline's.
    pub plugins: Vec<PathBuf>,
    /// They join the baseline's, and replace those of the same names.
    pub flags: Vec<String>,
    /// To its pipeline, such as `skip:36`.
    pub edits: Vec<String>,
}

impl ToolchainChoice {
    pub fn new(llvm: Option<String>, settings: OptSettings) -> Self {
        Self { llvm, settings }
    }

    pub fn opt(&self) -> Result<Opt, Error> {
        self.opt_preferring(None)
    }

    /// Where the user chose no LLVM, the version that a manifest among `inputs` asks for.
    pub(crate) fn for_inputs(&self, inputs: &Inputs) -> Result<Self, Error> {
        self.wanting(passmap_programs::wanted_llvm(&inputs.paths))
    }

    /// Where the user chose no LLVM, version `major`. It is an error if that is not installed.
    pub fn wanting(&self, major: Option<u32>) -> Result<Self, Error> {
        let Some(major) = major.filter(|_| self.llvm.is_none()) else { return Ok(self.clone()) };
        if Toolchain::installed().iter().all(|toolchain| toolchain.major() != major) {
            refuse!(
                "the programs are IR of LLVM {major}, which is not installed; install it (`apt install llvm-{major} \
                 llvm-{major}-dev clang-{major}`), or name that or a newer one with --llvm"
            );
        }
        Ok(Self { llvm: Some(major.to_string()), ..self.clone() })
    }

    /// Where the user chose no LLVM, takes version `major` if it is installed.
    pub fn opt_preferring(&self, major: Option<u32>) -> Result<Opt, Error> {
        Ok(Opt::new(Toolchain::find(self.llvm.as_deref(), major)?, self.settings.clone())?)
    }
}

impl CandidateChange {
    pub fn new(llvm: Option<String>, plugins: Vec<PathBuf>, flags: Vec<String>) -> Self {
        Self { llvm, plugins, flags, edits: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.keeps_toolchain() && self.edits.is_empty()
    }

    /// The edits, read against the candidate's nested pipeline.
    pub fn edits_of(&self, opt: &Opt, pipeline: &Pipeline) -> Result<Vec<PipelineEdit>, Error> {
        if self.edits.is_empty() {
            return Ok(Vec::new());
        }
        Ok(opt.steps(pipeline)?.parse_edits(opt, &self.edits)?)
    }

    pub fn apply_to(&self, baseline: &Opt) -> Result<Opt, Error> {
        if self.keeps_toolchain() {
            return Ok(baseline.clone());
        }
        let mut settings = baseline.settings().clone();
        if !self.plugins.is_empty() {
            settings.plugins.clone_from(&self.plugins);
        }
        settings.add_flags(&self.flags);
        let toolchain = match &self.llvm {
            Some(request) => Toolchain::find(Some(request), None).map_err(Error::Candidate)?,
            None => baseline.toolchain().clone(),
        };
        Opt::new(toolchain, settings).map_err(Error::Candidate)
    }

    fn keeps_toolchain(&self) -> bool {
        self.llvm.is_none() && self.plugins.is_empty() && self.flags.is_empty()
    }
}
