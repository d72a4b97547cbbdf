#!/bin/sh
# Stands in for mktemp on a command's PATH. Without a template, that of macOS passes over TMPDIR.

flags=
prefix=
while getopts :dqut: flag; do
  case $flag in
    d | q | u) flags="$flags -$flag" ;;
    t) prefix=$OPTARG ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
shift $((OPTIND - 1))
if [ -n "$prefix" ] || [ $# -eq 0 ]; then
  folder=${TMPDIR:-/tmp}
  set -- "${folder%/}/${prefix:-tmp}.XXXXXXXXXX" "$@"
fi
# shellcheck disable=SC2086 # Each flag is a word.
exec /usr/bin/mktemp $flags -- "$@"
