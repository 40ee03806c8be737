//! A map with the folder that holds its witnesses.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_map::model::Map;
use passmap_map::{Location, MapFolder};
use passmap_support::files::write_atomic;

use crate::error::Error;
use crate::save;

pub struct Saved {
    pub map: Map,
    pub folder: PathBuf,
}

impl Saved {
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Self { map: MapFolder::load(path)?, folder: MapFolder::folder_of(path).to_owned() })
    }

    /// Replaces the map in `destination` with this one and its `witnesses`.
    pub fn copy_to(
        &self,
        destination: &MapFolder,
        witnesses: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let mut map = self.map.clone();
        Location::of(&self.folder).make_absolute(&mut map);
        Location::of(destination.path()).make_relative(&mut map);
        destination.save(&map, witnesses)?;
        if map.provenance.stages.extract
            && let Ok(declarations) = std::fs::read(save::declarations_path(&self.folder))
        {
            write_atomic(&save::declarations_path(destination.path()), declarations)?;
        }
        save::report(&map, destination.path())
    }
}
