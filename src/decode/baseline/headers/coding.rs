//! What the headers say of how a scan is coded.

use super::huffman::Huffman;
use super::layout::McuLayout;

/// How a scan is coded.
#[derive(Clone)]
pub(crate) struct Coding {
    pub layout: McuLayout,
    pub components: Vec<Component>,
    /// How many MCUs lie between restart markers. With no markers, the whole scan is one interval.
    pub restart_interval: usize,
}

/// The tables that one component is coded with.
#[derive(Clone)]
pub(crate) struct Component {
    /// The step of each coefficient, in zigzag order.
    pub quantization: [u16; 64],
    pub dc: Huffman,
    pub ac: Huffman,
}

/// The scan is not what its coding says: it is truncated, corrupt or unusual. The general decoder
/// should judge the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InvalidScan;
