#!/bin/sh
# fuzz/run.sh READER SECONDS: fuzzes one parser, from the examples in the manual and the tests.
set -eu
corpus=build/address/corpus/$1
mkdir -p "$corpus"
each_line() { sort -u | split -l 1 -a 3 - "$corpus/seed-"; }
case $1 in
formula) each_line <fuzz/formulas.txt ;;
spec) grep -rhoE "'[a-z]+\([^'~]*\)'" docs tests/python --include='*.md' --include='*.py' | tr -d "'" | each_line ;;
saved) cp tests/data/*.json "$corpus" ;;
csv) for file in examples/*.csv; do head -n 6 "$file" >"$corpus/$(basename "$file")"; done ;;
esac
status=0
EXPFAM_READER=$1 build/address/fuzz/expfam_fuzz "$corpus" -max_total_time="$2" -timeout=20 \
  -artifact_prefix="build/address/$1-" -print_final_stats=1 2>"$corpus.log" || status=$?
grep -aE '^(stat::number_of|SUMMARY|artifact_prefix)' "$corpus.log" | sed "s/^/$1: /"
exit $status
