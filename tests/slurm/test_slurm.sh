#!/bin/bash
# The programs and the examples under a real Slurm. Needs root, Open MPI and $PYG_PYTHON.
set -euo pipefail
if [ "${1:-}" != --inside ]; then
    # shellcheck source=tests/python/package.sh
    . "$RANKHOP_SOURCE/tests/python/package.sh"
    install_package "$PYG_PYTHON"
    cd "$RANKHOP_SCRATCH"
    PATH=$RANKHOP_BUILD:$PATH timeout --kill-after=10 900 \
        bash "$RANKHOP_SOURCE/tests/slurm/cluster.sh" "$PWD/cluster" \
        bash "$RANKHOP_SOURCE/tests/slurm/test_slurm.sh" --inside
    exit
fi

cp "$RANKHOP_SOURCE"/src/examples/{*.slurm,resumable.py} .
rankhop generate arrays --nodes 3000 --edges 30000
small=(--nodes=2 --cpus-per-task=1)

echo "sbatch partitions and trains"
sbatch --wait "${small[@]}" --ntasks-per-node=2 --output=train.log train.slurm arrays graph \
    --epochs 2 --json || { cat train.log && exit 1; }
grep test_accuracy train.log
if grep 'the launcher started' train.log; then exit 1; fi

echo "srun gives the batch of one process, with and without storage ranks"
sample=(rankhop sample graph --seeds "0,1,2" --fanout "3,2" --attrs x --json)
"${sample[@]}" >alone.json
srun --mpi=pmix "${small[@]}" --ntasks=3 "${sample[@]}" | cmp - alone.json
srun --mpi=pmix "${small[@]}" --ntasks=3 "${sample[@]}" --storage-ranks 2 | cmp - alone.json

echo "a job that meets its time limit is requeued, and ends as one that does not"
job=("${small[@]}" --ntasks=3 requeue.slurm graph)
PYTHON=$PYG_PYTHON sbatch --wait --output=whole.log "${job[@]}" whole 10 || { cat whole.log && exit 1; }
cat >slow_at_first <<END
#!$PYG_PYTHON
import os, runpy, sys, time
from torch.optim.optimizer import register_optimizer_step_post_hook
if "SLURM_RESTART_COUNT" not in os.environ:
    register_optimizer_step_post_hook(lambda *_: time.sleep(2))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
END
chmod +x slow_at_first
id=$(PYTHON=$PWD/slow_at_first sbatch --parsable --output=cut.log --time=2 --signal=USR1@60 \
    "${job[@]}" cut 10)
while [ -n "$(squeue --noheader --jobs="$id")" ]; do sleep 1; done
cat cut.log
scontrol show job "$id" | grep 'Restarts=1 .*ExitCode=0:0'
"$PYG_PYTHON" - <<'END'
import torch
assert torch.load("cut")["optimizer"]["state"][0]["step"] > 0
torch.testing.assert_close(torch.load("cut.done"), torch.load("whole.done"), rtol=0, atol=0)
END
echo "Slurm ran all three"
