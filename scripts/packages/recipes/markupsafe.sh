#!/usr/bin/env bash
# MarkupSafe: a Python extension, built by setuptools.
. "$(dirname "$0")/../recipe.sh"
need python3-dev python3-pytest python3-setuptools
debian_source trixie
debian_flags
cd source
/usr/bin/python3 setup.py build_ext --inplace --force
export PYTHONPATH=src
# Without the extension, the tests would pass on the pure Python version.
/usr/bin/python3 -c 'import markupsafe._speedups'
/usr/bin/python3 -m pytest
