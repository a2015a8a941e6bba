#!/bin/bash
# Usage: two_hosts.sh [--rate RATE] COMMAND...
#
# Run COMMAND on the first of two pretend hosts, where a plain mpiexec deals its ranks to both in
# turn. Each host is a network namespace with a name of its own and no route to anywhere else.
# Ranks talk TCP over the link "data", limited to a RATE such as 1gbit, and COMMAND can cut it with
# `ip link set data down`. The launcher has a separate link. Nothing on either host outlives COMMAND.
# Exits with 77 where this cannot be done: it needs root, iproute2 and Open MPI 4.
set -eu

CONTROL=10.77.0
DATA=10.77.1

# on_host NUMBER COMMAND...
on_host() {
    local number=$1
    shift
    # shellcheck disable=SC2016
    ip netns exec "$TWO_HOSTS-$number" unshare --uts \
        sh -c 'hostname "$0" && exec "$@"' "host$number" "$@"
}

# mpiexec calls this script in place of ssh, with an address and a shell command.
if [ "${1:-}" = --agent ]; then
    address=$2
    shift 2
    on_host "${address##*.}" sh -c "$*"
    exit
fi

skip() {
    echo "skipped: no pretend hosts here: $1"
    exit 77
}

remove_hosts() {
    for number in 1 2; do
        ip netns pids "$TWO_HOSTS-$number" | xargs -r kill -KILL || true
        ip netns delete "$TWO_HOSTS-$number" || true
    done 2>/dev/null
    rm -rf "$folder"
}

# add_link NAME NETWORK
add_link() {
    ip -n "$TWO_HOSTS-1" link add name "$1" type veth peer name "$1" netns "$TWO_HOSTS-2" || return
    for number in 1 2; do
        ip -n "$TWO_HOSTS-$number" address add "$2.$number/24" dev "$1"
        ip -n "$TWO_HOSTS-$number" link set dev "$1" up
    done
}

make_hosts() {
    for number in 1 2; do
        ip netns add "$TWO_HOSTS-$number" || return
        on_host "$number" ip link set lo up || return
    done
    add_link control "$CONTROL" && add_link data "$DATA"
}

limit_rate() {
    for number in 1 2; do
        tc -n "$TWO_HOSTS-$number" qdisc add dev data root tbf rate "$1" burst 256kb latency 50ms
    done
}

rate=
if [ "${1:-}" = --rate ]; then
    rate=$2
    shift 2
fi
${MPIEXEC:-mpiexec} --version 2>&1 | grep -Eq '\((Open MPI|OpenRTE)\) 4\.' ||
    skip "the launcher is not Open MPI 4"

folder=$(mktemp -d)
export TWO_HOSTS=rankhop-$$ TWO_HOSTS_DATA=$DATA
trap remove_hosts EXIT
make_hosts || skip "cannot make network namespaces"
[ -z "$rate" ] || limit_rate "$rate"

printf '%s slots=64\n' "$CONTROL.1" "$CONTROL.2" >"$folder/hosts"
ln -s "$(realpath "$0")" "$folder/agent"
export OMPI_MCA_orte_default_hostfile=$folder/hosts OMPI_MCA_plm_rsh_agent="$folder/agent --agent"
export OMPI_MCA_orte_tmpdir_base=$folder OMPI_MCA_rmaps_base_mapping_policy=node
export OMPI_MCA_oob_tcp_if_include=control OMPI_MCA_btl_tcp_if_include=data
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_hwloc_base_binding_policy=none
# Two daemons that share one machine's memory layout can crash over hwloc's shared topology.
export OMPI_MCA_rtc=^hwloc

# In the background, so that a signal to this script runs the trap at once.
on_host 1 "$@" <&0 &
wait $!
