#!/bin/bash
# Between two pretend hosts, batches match those of one host, and a cut link gives a timeout.
set -eu
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
# shellcheck source=tests/faults/ends_soon.sh
. "$RANKHOP_SOURCE/tests/faults/ends_soon.sh"

if [ -z "${TWO_HOSTS:-}" ]; then
    folder=$RANKHOP_SCRATCH/one-host
    victim "$folder" none 60 digest || complain "$folder" "the job failed"
    digest=$(sed -n 's/^digest \(.*\) on 1 hosts$/\1/p' "$folder/log")
    bash "$RANKHOP_SOURCE/tests/support/two_hosts.sh" bash "$0" "$digest"
    exit
fi

# From here on, this runs on the first pretend host.
export OMPI_MCA_oob_tcp_if_include=control OMPI_MCA_btl_tcp_if_include=data
export OMPI_MCA_btl=self,vader,tcp

folder=$RANKHOP_SCRATCH/two-hosts
victim "$folder" none 60 digest || complain "$folder" "the job failed"
grep -q "^digest $1 on 2 hosts" "$folder/log" || complain "$folder" "one host gave the digest $1"

folder=$RANKHOP_SCRATCH/cut-link
victim "$folder" none "$DEADLINE" endless &
job=$!
while [ ! -e "$folder/ready" ] && is_running "$job"; do sleep 0.1; done
date +%s >"$folder/struck"
ip link set data down
status=0
wait "$job" || status=$?
ended_soon "$folder" "$status"
[ -e "$folder/ready" ] || complain "$folder" "the job failed before the link was cut"
grep -q '^timed out: .*rh_loader_' "$folder/log" || complain "$folder" "no timeout names the loader"
