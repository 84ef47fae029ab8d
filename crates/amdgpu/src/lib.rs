//! Links AMDGPU code objects on the offld engine.
