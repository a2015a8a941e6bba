#!/bin/bash
# All that the Python package of earlier releases offered is still there, unchanged.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
here=$RANKHOP_SOURCE/tests/python
python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    { echo "skipped: no python3 of version 3.10 or later" && exit 77; }

# lost FOLDER: print the released facts that are untrue of the package there.
lost() {
    python3 -B "$here/interface.py" "$1" "$here/released.txt"
}

echo "released, and now gone or changed:"
lost "$RANKHOP_SOURCE/src/python/rankhop" | tee "$RANKHOP_SCRATCH/lost"
[ ! -s "$RANKHOP_SCRATCH/lost" ]

echo "noticed in a copy with a new default, a new name and a new required argument:"
cp -RL --no-preserve=mode "$RANKHOP_SOURCE/src/python/rankhop" "$RANKHOP_SCRATCH"
sed -i -e 's/replace: bool = False/replace: bool = True/; s/def set_epoch/def choose_epoch/' \
    -e 's/def serve(self)/def serve(self, port)/' "$RANKHOP_SCRATCH"/rankhop/*.py
lost "$RANKHOP_SCRATCH/rankhop" >"$RANKHOP_SCRATCH/lost"
for fact in 'Sampler takes replace=False' 'pyg.NeighborLoader.set_epoch is' 'serve requires ()'; do
    grep -F "$fact" "$RANKHOP_SCRATCH/lost"
done
