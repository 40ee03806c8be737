#!/bin/sh
# Stands in for rustdoc, and writes the JSON that cargo-semver-checks reads. If cargo itself saw RUSTC_BOOTSTRAP, it
# would build the dependencies again.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format=json --cap-lints=allow \
    --document-private-items --document-hidden-items "$@"
