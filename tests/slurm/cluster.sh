#!/bin/bash
# Usage: cluster.sh FOLDER COMMAND...
# Run a command beside a Slurm of two nodes. All is in namespaces of its own: the network has only
# loopback, and the daemons end with the command. Needs root.
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

folder=$1
ip link set lo up
# With no address but 127.0.0.1, getaddrinfo finds no IPv4 for Slurm.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$folder"/{state,munge,tmp-n1,tmp-n2,spool-n1,spool-n2}
export SLURM_CONF=$folder/slurm.conf RES_OPTIONS=attempts:0
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge/socket,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
TmpFS=$folder/tmp-%n
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,batch_sched_delay=0
MailProg=/bin/true
NodeName=n1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17001 CPUs=4
NodeName=n2 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17002 CPUs=4
PartitionName=all Nodes=n1,n2 Default=YES
END

mungekey --create --force --keyfile "$folder/munge/key"
munged --force --key-file "$folder/munge/key" --socket "$folder/munge/socket" \
    --pid-file "$folder/munge/pid" --log-file "$folder/munge/log" --seed-file "$folder/munge/seed"
slurmctld
slurmd -N n1
slurmd -N n2
trap '[ $? = 0 ] || tail "$folder"/*.log' EXIT
# shellcheck disable=SC2016
timeout 30 bash -c 'until [ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]; do sleep 1; done'

# Shared memory would take the two nodes for one.
OMPI_MCA_btl=self,tcp "${@:2}"
