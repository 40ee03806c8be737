//! What the jobs on a cluster make, and that for a map.

use std::path::{Path, PathBuf};

use passmap_interact::assemble::AuditedEvidence;
use passmap_map::MapFolder;
use passmap_map::model::Map;
use passmap_support::{Digest, Progress};

use crate::error::Error;
use crate::experiment::Plan;
use crate::inputs::scratch_cache;
use crate::save;

/// A study that can be made in shards.
pub trait Sharded {
    type Whole;

    /// The file of the output folder that holds the whole.
    const RESULT: &str;

    /// The same for all its shards.
    fn digest(&self) -> Digest;

    /// Stands for what only the merge reads.
    fn merge_inputs(&self) -> String {
        String::new()
    }

    /// Fails if the whole could not be saved in `output`. The result may keep others from writing there.
    fn claim(output: &Path) -> Result<impl Sized, Error>;

    fn save_shard(&self, file: &Path, progress: &dyn Progress) -> Result<(), Error>;

    fn save_whole(
        &self,
        shards: &[PathBuf],
        output: &Path,
        progress: &dyn Progress,
    ) -> Result<Self::Whole, Error>;

    fn load_whole(output: &Path) -> Result<Self::Whole, Error>;
}

impl Sharded for Plan {
    type Whole = Map;

    const RESULT: &str = "map.json";

    fn digest(&self) -> Digest {
        self.identity.values().fold(Digest::default(), Digest::and)
    }

    fn merge_inputs(&self) -> String {
        format!("{:?}", self.experiment.sources)
    }

    fn claim(output: &Path) -> Result<impl Sized, Error> {
        Ok(MapFolder::claim(output)?)
    }

    fn save_shard(&self, file: &Path, progress: &dyn Progress) -> Result<(), Error> {
        let (cache, _folder) = scratch_cache()?;
        Ok(self.run(&cache, progress, |_| Ok(()))?.save(file)?)
    }

    fn save_whole(&self, shards: &[PathBuf], output: &Path, progress: &dyn Progress) -> Result<Map, Error> {
        save::map(
            &MapFolder::claim(output)?,
            &AuditedEvidence::merge(shards)?,
            self.extract(progress)?.as_ref(),
        )
    }

    fn load_whole(output: &Path) -> Result<Map, Error> {
        Ok(MapFolder::load(output)?)
    }
}
