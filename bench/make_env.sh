#!/bin/bash
# Usage: make_env.sh pyg|dgl|toolchain|wheel FOLDER
# Make a conda-forge environment in FOLDER, unless it is there: one of the two peers, or all that
# building rankhop, or its wheel, takes.
set -euo pipefail

from_pypi=()
case ${1:-} in
pyg)
    packages=(python=3.11 'pytorch=2.7.1=cpu*' 'pyg-lib=0.4.0=cpu*' pytorch_geometric=2.6.1
        pytorch_sparse h5py matplotlib-base cffi pytest pip setuptools wheel)
    # From PyPI, so that they do not constrain PyTorch's own libraries.
    from_pypi=(lightning pyarrow pandas)
    ;;
dgl)
    # DGL fails to import with torchdata 0.11.
    packages=(python=3.11 'pytorch=2.3.1=cpu*' 'dgl=2.3.0=py311*' torchdata=0.7.1)
    ;;
toolchain)
    # Python comes along, since this compiler does not see the system Python's headers.
    packages=(gcc gxx gfortran make autoconf automake libtool pkg-config 'openmpi>=5' 'hdf5=*=nompi*'
        xxhash zlib libzip jansson metis ptscotch openblas check
        python=3.11 numpy cffi h5py pytest pip setuptools wheel)
    ;;
wheel)
    packages=(gcc=13 sysroot_linux-64=2.28 make autoconf automake libtool pkg-config
        'hdf5=1.14*=nompi*' xxhash zlib libzip metis openblas python=3.10 pip wheel patchelf auditwheel)
    ;;
*)
    sed -n 's/^# //p;/^set /q' "$0" >&2
    exit 2
    ;;
esac

folder=$2
[ ! -e "$folder/.complete" ] || exit 0
for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null || continue
    echo "== installing from conda-forge into $folder: ${packages[*]}" >&2
    "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "${packages[@]}" >&2
    [ ${#from_pypi[@]} = 0 ] || "$folder/bin/python" -m pip install --quiet "${from_pypi[@]}" >&2
    touch "$folder/.complete"
    exit
done
echo "make_env.sh: this needs micromamba, mamba or conda" >&2
exit 1
