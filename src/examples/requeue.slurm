#!/bin/bash
# Train for longer than the time limit: save when Slurm warns, queue again, and resume.
#
#     sbatch requeue.slurm DIR CHECKPOINT [EPOCHS]
#
# Submit it from the folder of resumable.py. The first task holds the graph, and the others train.
#SBATCH --job-name=rankhop
#SBATCH --nodes=2
#SBATCH --ntasks=5
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
# Every task gets the warning. rankhop serve goes on serving until the trainers have left.
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# shellcheck disable=SC2016
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    bash -c '[ "$SLURM_PROCID" != 0 ] || exec rankhop serve "$1"
        exec "${PYTHON:-python3}" resumable.py "$@"' task "$@"

[ -e "$2.done" ] || scontrol requeue "$SLURM_JOB_ID"
