#!/bin/sh
# Checks the tests' programs in other languages, each with its own usual tools.
set -eu
cd "$(dirname "$0")/../tests/languages"
for program in *.py; do mypy --strict --cache-dir=/dev/null --no-error-summary "$program"; done
for program in *.go; do go vet "$program"; done
! gofmt -d ./*.go | grep . || exit 1
rustfmt --check ./*.rs
clang-format --dry-run --Werror ./*.cpp
