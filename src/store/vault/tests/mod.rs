mod line_copy;
mod mirror;
