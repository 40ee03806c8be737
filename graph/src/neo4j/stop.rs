//! Ends a query on the server, and waits until it is gone.
//!
//! A client that stops listening does not end its query at once, and the server looks at time limits
//! only every two seconds. Until then the query holds its memory, which can keep other clients out.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use neo4rs::{BoltMap, BoltType};

use super::{Neo4j, cause};
use crate::error::QueryError;

/// A server whose heap is full collects garbage most of the time, and is slow to answer.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Tells one query's transaction from all others in `SHOW TRANSACTIONS`.
pub(super) struct Tag(String);

impl Tag {
    pub fn new() -> Self {
        Self(format!("{:016x}", RandomState::new().hash_one(std::process::id())))
    }

    pub fn metadata(&self) -> BoltType {
        BoltType::Map(BoltMap::from_iter([("passmap".into(), self.0.as_str().into())]))
    }
}

impl Neo4j {
    /// Returns once the server lists no transaction with this tag.
    pub(super) fn stop(&self, tag: &Tag) -> Result<(), QueryError> {
        let start = Instant::now();
        loop {
            let obstacle = match self.wait(STOP_TIMEOUT, self.terminate(tag)) {
                Ok(0) => return Ok(()),
                Ok(_) => "it was told to end it, and has not yet".to_owned(),
                // The query itself may hold the memory that this request needs.
                Err(error) => cause(&error),
            };
            if start.elapsed() > STOP_TIMEOUT {
                return Err(QueryError::Engine(format!(
                    "passmap gave up on the query, which may still be running on Neo4j at {}: {obstacle}; \
                     in `SHOW TRANSACTIONS YIELD *` its metaData holds \"{}\"",
                    self.uri, tag.0
                )));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Returns how many transactions had the tag. Any user may list and end their own.
    async fn terminate(&self, tag: &Tag) -> neo4rs::Result<usize> {
        let text = "SHOW TRANSACTIONS YIELD transactionId AS id, metaData WHERE metaData.passmap = $tag \
                    TERMINATE TRANSACTIONS id YIELD message RETURN message";
        // In a transaction of ours the driver does not retry, and so does not hide the server's error.
        let mut transaction = self.graph.start_txn().await?;
        let mut rows = transaction.execute(neo4rs::query(text).param("tag", tag.0.as_str())).await?;
        let mut found = 0;
        while rows.next(transaction.handle()).await?.is_some() {
            found += 1;
        }
        transaction.rollback().await?;
        Ok(found)
    }
}
