//! Cutting a clip down to a range, and closing the seam of a loop.

mod keys;
mod seam;
mod trim;
