//! What can be wrong with a kernel's resources, and how grave each is.

#[derive(Clone, Copy)]
pub(super) enum ResourceProblem {
    /// It is uncertain if only a pointer leads to the other size.
    MixedWaveSizes {
        is_certain: bool,
    },
    TooManyRegisters(RegisterShortage),
    TooMuchStack {
        limit: u32,
    },
    TooMuchLds {
        size: u64,
    },
    UndefinedCallee,
    UndecodedCallee,
    UnknownFrame {
        stack: u32,
    },
    /// The stack has no bound, and is too large to be dynamic.
    FixedStack {
        stack: u32,
    },
    /// The stack has no bound, and what is known of it fills the runtime's default.
    NoRoomToGrow {
        stack: u32,
    },
    /// A callee has LDS addresses that were chosen without a thought of the kernel.
    ForeignLds,
    /// The kernel's code has dynamic LDS where the link puts variables.
    DynamicLdsOverlaps {
        is_certain: bool,
    },
    /// The variables of other kernels take room from its dynamic LDS.
    PaddedLds,
    /// A callee reads hidden arguments, and the kernel has none.
    NoHiddenArguments,
    /// It needs the printf buffer and the hostcall buffer, which share a slot.
    TwoKindsOfPrintf,
    HostcallBufferMayBeUnused,
    /// It calls into another part of a split module, and may not have the resources that full LTO gives it.
    CostlyCut,
}

#[derive(Clone, Copy)]
pub(super) struct RegisterShortage {
    pub needed: u32,
    pub limit: u32,
    /// The largest workgroup that has room for the needed registers.
    pub fitting_workgroup_size: Option<u32>,
    pub is_error: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProblemSeverity {
    Error,
    Warning,
    /// The kernel is no worse than from any other linker. It matters only if full LTO could do better.
    Silent,
}

impl ResourceProblem {
    pub fn severity(self) -> ProblemSeverity {
        match self {
            Self::MixedWaveSizes { is_certain: true }
            | Self::TooManyRegisters(RegisterShortage { is_error: true, .. })
            | Self::TooMuchStack { .. }
            | Self::TooMuchLds { .. }
            | Self::DynamicLdsOverlaps { is_certain: true }
            | Self::TwoKindsOfPrintf => ProblemSeverity::Error,
            Self::PaddedLds | Self::HostcallBufferMayBeUnused | Self::CostlyCut => ProblemSeverity::Silent,
            _ => ProblemSeverity::Warning,
        }
    }

    /// Whether it may come of compiling files one by one.
    pub fn may_vanish_under_full_lto(self) -> bool {
        !matches!(
            self,
            Self::MixedWaveSizes { .. }
                | Self::UndefinedCallee
                | Self::FixedStack { .. }
                | Self::NoRoomToGrow { .. }
                | Self::DynamicLdsOverlaps { .. }
                | Self::TwoKindsOfPrintf
        )
    }
}
