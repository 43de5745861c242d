#!/usr/bin/env bash
#SBATCH --job-name=arcwright --nodes=3 --ntasks-per-node=1 --requeue --open-mode=append
#
# Learns a model on a cluster that lasts as long as this job. The arguments are those of `arcwright learn`:
#
#   sbatch --nodes=8 --cpus-per-task=16 --mem=64G deploy/learn.sbatch parts/ -o model.json
#
# ARCWRIGHT_PROGRAM  The program, at the same path on every node [arcwright]
# ARCWRIGHT_JOBS     A folder that every node sees, for the job's store and credentials [the working folder]
set -euo pipefail
program=${ARCWRIGHT_PROGRAM:-arcwright}
state=${ARCWRIGHT_JOBS:-$PWD}/arcwright-job-${SLURM_JOB_ID:?submit this script with sbatch}
nodes=$SLURM_JOB_NUM_NODES
threads=${SLURM_CPUS_PER_TASK:-1}
mebibytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * threads))}

coordinator='' workers='' learner=''
is_running() { [[ -n $1 ]] && kill -0 "$1" 2>/dev/null; }

stop() {
  trap '' TERM
  if is_running "$learner"; then kill "$learner" || true; fi
  # The workers stop at the end of their input. After a signal Slurm would record their step as failed.
  exec 3>&-
  for _ in {1..100}; do if is_running "$workers"; then sleep 0.1; fi; done
  if is_running "$workers"; then kill "$workers" || true; fi
  if is_running "$coordinator"; then kill "$coordinator" || true; fi
  wait
}
trap stop EXIT
trap 'exit 143' TERM

# Fails the job if one of these has ended, since the learner would wait for it for minutes.
require_running() {
  for role; do
    is_running "${!role}" || { echo "error: the $role ended early; the store stays in $state" >&2; exit 1; }
  done
  sleep 0.1
}

# A requeued job has the same id, so it finds its credentials and its store again.
(umask 077 && mkdir -p "$state")
[[ -O $state ]] || { echo "error: $state is somebody else's" >&2; exit 1; }
"$program" credentials "$state/credentials" --keep >/dev/null
export ARCWRIGHT_CREDENTIALS=$state/credentials

# The system picks every port, so jobs that share nodes can't collide.
rm -f "$state/address" "$state/input"
"$program" coordinator --listen 0.0.0.0:0 --address-file "$state/address" --store "$state/store" \
  --data-root "${ARCWRIGHT_DATA_ROOT:-$PWD}" --drain-time 0 &
coordinator=$!
until [[ -s $state/address ]]; do require_running coordinator; done
server=$HOSTNAME:$(cut -d: -f2 "$state/address")

# The first node also holds the coordinator, so a quarter of the memory is left.
((mebibytes == 0)) || export ARCWRIGHT_MEMORY_LIMIT=${ARCWRIGHT_MEMORY_LIMIT:-$((mebibytes * 3 / 4))MiB}
mkfifo "$state/input"
srun --overlap --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --cpus-per-task="$threads" --export=ALL \
  --kill-on-bad-exit=0 --wait=0 --input=all --label \
  "$program" worker --coordinator "$server" --listen 0.0.0.0:0 --threads "$threads" --stop-at-eof <"$state/input" &
workers=$!
exec 3>"$state/input"

"$program" learn --server "$server" --min-workers "$nodes" --request-id "slurm-on-$nodes" --reconnect-time 600 "$@" 3>&- &
learner=$!
while is_running "$learner"; do require_running coordinator workers; done
status=0
wait "$learner" || status=$?

# After a result, or bad input, there is nothing to pick up.
stop
case $status in
  0 | 2 | 3) rm -rf "$state" ;;
  *) echo "the store stays in $state" >&2 ;;
esac
exit "$status"
