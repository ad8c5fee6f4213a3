#!/usr/bin/env bash
# Installs the versions of Python and of the packages that the answer key was built with.
set -euo pipefail
[ -f "$(dirname "$0")/config.yaml" ] && cd "$(dirname "$0")" || cd /autograder/source

if ! python3 -c 'import ctypes, pip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  apt-get install -y python3-pip libseccomp2
fi

# Gradescope's harness depends on the system's Python, so everything else goes under source/.
python3 -m pip install --quiet --no-cache-dir --upgrade --target .uv uv
PATH=$PWD/.uv/bin:$PATH
export UV_PYTHON_INSTALL_DIR=$PWD/.python UV_NO_CACHE=1

# Each submission runs in a new copy of this image, so bytecode and the font cache are built now.
if ! uv python find --system $python_version 2>/dev/null; then
  uv python install --no-bin --compile-bytecode $python_version
fi
uv venv --quiet --clear --python $python_version .venv
uv pip install --quiet --compile-bytecode --python .venv --constraints constraints.txt .
.venv/bin/python -c 'import matplotlib.pyplot'
