//! Any history of edits ends as a fresh build would.
