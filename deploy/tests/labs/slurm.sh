#!/usr/bin/env bash
# A Slurm controller here, and three nodes that each have an address and a host name. Run it only through `lab`.
set -euo pipefail
(($$ == 1))
mount -t tmpfs none /run
hostname head
{
  echo 127.0.0.1 localhost
  echo 10.71.0.100 head
  for node in 1 2 3; do echo "10.71.0.$node node$node"; done
} >hosts
mount --bind hosts /etc/hosts
ip link set lo up
ip link add switch up type bridge
ip address add 10.71.0.100/24 dev switch

mkdir /run/slurm /run/munge
cat >/run/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=head
SlurmUser=root
# A requeued job waits until its old credential has expired.
AuthInfo=cred_expire=10
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node[1-3] CPUs=4 RealMemory=4096
PartitionName=all Nodes=ALL Default=YES State=UP DefMemPerCPU=512
CONF
mount --bind /run/slurm /etc/slurm
mungekey --create --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/run/munge/log
slurmctld -D &
for node in 1 2 3; do
  ip netns add node$node
  ip link add port$node master switch up type veth peer name eth0 netns node$node
  ip -n node$node address add 10.71.0.$node/24 dev eth0
  ip -n node$node link set eth0 up
  ip -n node$node link set lo up
  mkdir /run/slurm/node$node
  nsenter --net=/run/netns/node$node unshare --uts sh -c "hostname node$node && exec slurmd -D" &
done
until [[ $(sinfo --noheader --states=idle --format=%D/%t) == 3/idle ]]; do sleep 0.3; done
touch ready
wait
