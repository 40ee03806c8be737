//! Says why a server could not be reached, or turned a request away.

use super::{Login, Neo4jError};
use crate::error::QueryError;

pub(super) fn explain_connection(error: neo4rs::Error, login: &Login) -> Neo4jError {
    use neo4rs::Error;
    let uri = login.uri.clone();
    match error {
        Error::UrlParseError(_) | Error::UnsupportedScheme(_) | Error::InvalidDnsName(_) => {
            Neo4jError::BadUri(uri)
        }
        // The driver gives this name to every refusal of a new connection, and drops the server's code.
        Error::AuthenticationError(message) if is_about_login(&message) => {
            let cure = match login.password {
                None => "NEO4J_PASSWORD is not set".to_owned(),
                Some(_) => {
                    format!("check NEO4J_USERNAME and NEO4J_PASSWORD ({})", message.trim_end_matches('.'))
                }
            };
            Neo4jError::Login { uri, user: login.user.clone(), cure }
        }
        Error::Neo4j(failure) if failure.code().ends_with("DatabaseNotFound") => {
            Neo4jError::NoDatabase { uri, database: login.database.clone().unwrap_or_default() }
        }
        Error::AuthenticationError(_) | Error::Neo4j(_) => {
            QueryError::Engine(format!("Neo4j at {uri} turned the connection away: {}", cause(&error))).into()
        }
        other => Neo4jError::Unreachable { uri, cause: cause(&other) },
    }
}

pub(super) fn cause(error: &neo4rs::Error) -> String {
    use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    match error {
        neo4rs::Error::IOError { detail }
            if matches!(detail.kind(), UnexpectedEof | ConnectionReset | BrokenPipe) =>
        {
            "the connection was lost".to_owned()
        }
        neo4rs::Error::IOError { detail } => detail.to_string(),
        neo4rs::Error::ConnectionTimedOut => "it did not answer in time".to_owned(),
        neo4rs::Error::Neo4j(failure) => refusal(failure.message()),
        neo4rs::Error::AuthenticationError(message) => refusal(message),
        other => other.to_string(),
    }
}

fn is_about_login(message: &str) -> bool {
    mentions(message, &["authenticat", "unauthorized", "credentials", "password"])
}

fn refusal(message: &str) -> String {
    if !mentions(message, &["memory", "heap space"]) {
        return message.to_owned();
    }
    let message = message.trim_end_matches('.');
    format!("it is short of memory ({message}); wait for its other queries to end, or give it a larger heap")
}

fn mentions(message: &str, words: &[&str]) -> bool {
    let message = message.to_lowercase();
    words.iter().any(|word| message.contains(word))
}
