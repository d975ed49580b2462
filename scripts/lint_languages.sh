#!/bin/sh
# Checks the tests' programs in other languages, each with its own usual tools.
set -eu
cd "$(dirname "$0")/../tests/languages"
for program in *.py; do mypy --strict --cache-dir=/dev/null --no-error-summary "$program"; done
for program in *.go; do go vet "$program"; done
! gofmt -d ./*.go | grep . || exit 1
rustfmt --check ./*.rs
clang-format --dry-run --Werror ./*.cpp ../truth/harmless/*.cpp
# Only Debian's own build of Node looks for modules there by itself.
NODE_PATH=/usr/share/nodejs eslint --format unix --no-eslintrc --config ../../.eslintrc.json --max-warnings 0 ./*.js
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -Xlint:all -Werror -d "$classes" ./*.java
