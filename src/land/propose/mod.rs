//! `land --pr`: a pull request in place of a move of the target.
//!
//! | Step | Module |
//! |---|---|
//! | All steps for one branch, in order | `proposer` |
//! | Which branch it is for, and whether it is merged or closed already | `base`, `ended` |
//! | Bringing its worktree up to the remote | `catch_up` |
//! | Pushing it without overwriting anyone | `publish` |
//! | Opening or updating its pull request, and what that says | `offer`, `description`, `template` |
//! | Asking the forge how it stands, and what follows from a merge | `refresh`, and for `status` `background` |
//! | What of that goes back to the agent | `feedback` |
//! | Looking again and again | `follower` |

pub(crate) mod background;
mod base;
mod catch_up;
mod description;
mod ended;
mod feedback;
mod follower;
mod offer;
mod proposer;
mod publish;
pub(crate) mod refresh;
mod template;

pub(crate) use follower::Follower;
pub(super) use proposer::propose_all;
