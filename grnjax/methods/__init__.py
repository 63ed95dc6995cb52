"""Each method turns a `Dataset` into a `Result`; none imports another."""
