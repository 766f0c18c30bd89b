//! `trust`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::config::{Approval, SettingChange};
use crate::error::Result;
use crate::workspace::Workspace;

/// What `trust` is asked to do.
pub(crate) struct TrustRequest {
    /// Take the approval back.
    pub(crate) revoke: bool,
    pub(crate) dry_run: bool,
}

/// What is approved now, or in a dry run would be.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct TrustReport {
    /// Values, as TOML, by their keys.
    pub(crate) trusted: BTreeMap<String, String>,
    /// How that differs from the earlier approval.
    pub(crate) changes: Vec<SettingChange>,
    /// It covers tracked links, and not only `.boop.toml`.
    #[serde(skip)]
    pub(crate) has_links: bool,
}

pub(crate) fn trust(call: &Call, request: &TrustRequest) -> Result<TrustReport> {
    let Workspace { repo, store, config, .. } = open(call)?;
    if request.revoke {
        if !request.dry_run {
            Approval::revoke(&store)?;
        }
        return Ok(TrustReport::default());
    }
    let approval = config.full_approval(&repo)?;
    if !request.dry_run {
        approval.save(&store)?;
    }
    Ok(TrustReport {
        trusted: approval.listing(),
        changes: config.approved.differences(&approval),
        has_links: approval.has_links(),
    })
}
