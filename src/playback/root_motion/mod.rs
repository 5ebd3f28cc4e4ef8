//! Root motion.

mod sweep;
