# shellcheck shell=bash
# Sourced by the scripts that watch a job fail.

DEADLINE=2
GRACE=5

# victim FOLDER ARGUMENT...: run the job on 3 ranks, with its output in FOLDER/log. Check leaves a
# file of its own behind when it is killed, so that goes elsewhere than MPI's and the library's.
victim() {
    mkdir -p "$1/tmp" "$1/check"
    TMPDIR=$1/tmp TEMP=$1/check OMPI_MCA_btl_vader_backing_directory=$1/tmp \
        run_ranks 3 "$RANKHOP_BUILD/tests/faults/victim" "$@" >>"$1/log" 2>&1 </dev/null
}

# complain FOLDER TEXT
complain() {
    echo "FAILED: ${1##*/}: $2"
    cat "$1/log"
    exit 1
}

# is_running PID: a process that has ended but not yet been reaped is not.
is_running() {
    grep -qs '^State:[[:space:]]*[^ZX[:space:]]' "/proc/$1/status"
}

# ended_soon FOLDER STATUS: the job, which has just ended with STATUS, failed in time and cleanly.
ended_soon() {
    [ "$2" != 0 ] || complain "$1" "the job succeeded"
    [ -s "$1/struck" ] || complain "$1" "the job failed before its fault"
    local taken=$(($(date +%s) - $(<"$1/struck"))) pid tries=20
    [ "$taken" -le $((DEADLINE + GRACE)) ] || complain "$1" "the job ended after $taken s"
    while read -r pid; do
        while is_running "$pid" && ((tries-- > 0)); do sleep 0.1; done
        ! is_running "$pid" || complain "$1" "process $pid is left"
    done <"$1/pids"
    [ -z "$(find "$1/tmp" -type f)" ] || complain "$1" "files are left: $(find "$1/tmp" -type f)"
    echo "${1##*/}: ended after $taken s. $(grep -am1 '^timed out' "$1/log")"
}
