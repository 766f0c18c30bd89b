//! Pull requests and issues on GitHub, GitLab and Gitea, through the user's own `gh`, `glab` and `tea`.
//!
//! | Job | Module |
//! |---|---|
//! | What boop needs from a forge | `model` |
//! | Which forge a remote is on | `connect` |
//! | Each one's API | `github`, `gitlab`, `gitea`, and `common` for what the first and the last share |
//! | Pages, errors and retries | `api`, `rate_limit` |
//! | One request, through the forge's own program | `client` |
//! | Text that stays text | `markdown` |

mod api;
mod client;
mod common;
mod connect;
mod gitea;
mod github;
mod gitlab;
pub(crate) mod markdown;
mod model;
mod rate_limit;

pub(crate) use connect::Connection;
pub(crate) use model::{Check, Comment, Head, Issue, NewPull, Pull, PullEdit, Review};
pub(crate) use rate_limit::RateLimit;
