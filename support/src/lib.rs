//! What every part of passmap needs and that is not about LLVM: the cache, digests, files, child
//! processes, progress and format versions. Never parses IR or knows a pass.

mod cache;
mod digest;
mod ending;
pub mod fallback;
pub mod files;
pub mod interrupt;
pub mod machine;
pub mod markdown;
pub mod os;
pub mod process;
mod progress;
pub mod shell;
mod suggest;
pub mod text;
mod text_store;
mod turns;
pub mod version;
pub mod words;

pub use cache::Cache;
pub use digest::Digest;
pub use progress::{Progress, Silent};
pub use suggest::suggest;
pub use text_store::{StoredText, TextStore};
pub use turns::Turns;
