//! The `.hack` image.
