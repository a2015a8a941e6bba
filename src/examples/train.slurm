#!/bin/bash
# Partition a graph once, then train on every task of the allocation.
#
#     sbatch train.slurm INPUT DIR [OPTION FOR rankhop-train]...
#
# DIR must be on a file system that every node sees.
#SBATCH --job-name=rankhop
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
# A rank needs a core to train and at least one more to prefetch.
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail

input=$1
graph=$2
shift 2

# Any number of parts opens on any number of ranks; memory is least at one part a rank.
if ! rankhop info "$graph" >/dev/null 2>&1; then
    rankhop partition "$input" --out "$graph" --parts "$SLURM_NTASKS"
fi

# --mpi must suit the MPI that rankhop was built with: pmix for Open MPI, usually pmi2 for MPICH.
# With the wrong one, each task is a world of one rank, and rankhop warns of it.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    rankhop-train "$graph" --share host --batch-size 1024 --timeout 600 "$@"
