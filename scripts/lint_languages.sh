#!/bin/sh
# Checks the tests' programs in other languages, each with its own usual tools.
set -eu
cd "$(dirname "$0")/../tests/languages"
for program in *.py ../*.py ../bench/pages/*.py; do mypy --strict --cache-dir=/dev/null --no-error-summary "$program"; done
# The scenes' frameworks are installed only for `make truth`, so their own types are not at hand.
mypy --strict --cache-dir=/dev/null --no-error-summary --ignore-missing-imports --follow-imports=skip \
    --no-site-packages --allow-untyped-decorators --allow-subclassing-any ../truth/*/*.py
perlcritic --quiet ../truth/*/*.pl ../truth/*/*.psgi
rubocop --lint --cache false --format quiet ../truth/*/*.ru
for program in *.go; do go vet "$program"; done
! gofmt -d ./*.go ../truth/*/*.go | grep . || exit 1
rustfmt --check ./*.rs
clang-format --dry-run --Werror ./*.cpp ../truth/*/*.cpp
# Only Debian's own build of Node looks for modules there by itself.
(cd .. && NODE_PATH=/usr/share/nodejs eslint --format unix --no-eslintrc --config ../.eslintrc.json \
    --max-warnings 0 languages/*.js bench/pages/*.js truth/*/*.js)
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -Xlint:all -Werror -d "$classes" ./*.java ../bench/pages/*.java ../truth/loops/*.java
jars=$(for jar in jetty9-server jetty9-http jetty9-io jetty9-util servlet-api; do printf %s: "/usr/share/java/$jar.jar"; done)
javac -Xlint:all,-path -Werror -d "$classes" -cp "$jars" ../truth/shops/Shop.java
