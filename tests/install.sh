#!/bin/sh
# From outside the checkout: the wheel in a bare virtual environment, and the installed C++ package.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python -m venv venv
venv/bin/pip install --quiet "$root"/dist/expfam-*.whl
if ldd venv/lib/*/site-packages/expfam/_core*.so | grep hwy | grep -v "$work\|=> venv"; then
  echo "the wheel does not use its own copy of Highway" >&2
  exit 1
fi
gzip -c "$root/examples/doctors.csv" >doctors.csv.gz
venv/bin/expfam fit doctors.csv.gz 'deaths ~ smoker' --family poisson | grep 'smoker\[yes\] *1.8306'
venv/bin/python -c 'import expfam; print(expfam.fit_arrays([0, 1, 2], [1, 3, 8]))' | grep 'x1 *3.5000'

cmake --install "$root/build" --prefix prefix >/dev/null
prefix/bin/expfam fit doctors.csv.gz 'deaths ~ smoker' --family poisson | grep 'smoker\[yes\] *1.8306'
cp -R "$root/examples" project
cmake -S project -B project/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build project/build
ctest --test-dir project/build --output-on-failure
