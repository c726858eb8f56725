//! x
#![allow(dead_code, unused_imports)]
mod limits;
mod parallel;
mod source;
mod value;
mod yaml;
