//! Offload bundles, compressed bundles and offload containers, as bytes.
