# shellcheck shell=sh
# Sourced by every test script: MPI settings, a scratch folder, and run_ranks.

if [ "$(id -u)" = 0 ]; then
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo GLOO_SOCKET_IFNAME=lo
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct,usnic OMPI_MCA_osc=^ucx
export OPENBLAS_NUM_THREADS=1

: "${RANKHOP_TEST_DATA:=$RANKHOP_SOURCE/../shared/data}"
RANKHOP_SCRATCH=$(mktemp -d)
export RANKHOP_TEST_DATA RANKHOP_SCRATCH
# Jobs that share a temporary folder race to make and remove Open MPI's own folder in it.
export TMPDIR="$RANKHOP_SCRATCH"
trap 'chmod -R u+w "$RANKHOP_SCRATCH"; rm -rf "$RANKHOP_SCRATCH"' EXIT

# limited COMMAND...: run it under the tests' time limit.
limited() {
    timeout --kill-after=10 "${RANKHOP_TEST_TIMEOUT:-300}" "$@"
}

# run_ranks N COMMAND...: MPIEXEC may hold flags, so it is split into words.
run_ranks() {
    # shellcheck disable=SC2086
    limited ${MPIEXEC:-mpiexec} -n "$@"
}

# need_data: skip the test where the real graphs are absent.
need_data() {
    [ -d "$RANKHOP_TEST_DATA/cora" ] && return
    echo "skipped: no test data in $RANKHOP_TEST_DATA; set RANKHOP_TEST_DATA"
    exit 77
}
