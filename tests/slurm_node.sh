#!/bin/sh
# Usage: slurm_node.sh FOLDER COMMAND...
# Runs COMMAND beside a one-node SLURM with four stand-in GPUs, whose files go to FOLDER.
# Call it as root, in new network, mount and process namespaces: its daemons then reach nothing
# outside, and end with it.
set -eu
[ $$ = 1 ] || { echo "call this through unshare --net --mount --pid --fork" >&2; exit 2; }
node=$1
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # SLURM resolves no name on a host with only 127.0.0.1
mkdir -p "$node/etc" "$node/state" "$node/spool"
mount --bind "$node/etc" /etc/slurm
for number in 0 1 2 3; do mknod "$node/gpu$number" c 1 3; done

echo "Name=gpu Type=stand-in File=$node/gpu[0-3]" > /etc/slurm/gres.conf
cat > /etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$node/munge.socket
StateSaveLocation=$node/state
SlurmdSpoolDir=$node/spool
SlurmctldPidFile=$node/slurmctld.pid
SlurmdPidFile=$node/slurmd.pid
SlurmctldLogFile=$node/slurmctld.log
SlurmdLogFile=$node/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000 Gres=gpu:stand-in:4
PartitionName=unused Nodes=ALL Default=YES
PartitionName=plain Nodes=ALL
PartitionName=accelerated Nodes=ALL
END

mungekey --create --keyfile "$node/munge.key"
munged --force --key-file "$node/munge.key" --socket "$node/munge.socket" \
    --pid-file "$node/munge.pid" --log-file "$node/munge.log" --seed-file "$node/munge.seed"
slurmctld
slurmd
timeout 60 sh -c 'until sinfo --noheader --format %T | grep -q idle; do sleep 0.5; done'

status=0
"$@" || status=$?
scontrol --oneliner show job > "$node/jobs.txt"
exit $status
