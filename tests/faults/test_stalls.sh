#!/bin/bash
# A rank stops or dies: the job must end soon, say what it waited for, and leave nothing behind.
# A rank that is merely late is no failure, nor is a job that was suspended.
set -eu
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
# shellcheck source=tests/faults/ends_soon.sh
. "$RANKHOP_SOURCE/tests/faults/ends_soon.sh"

declare -A awaited=([open]=rh_graph_open [barrier]=rh_world_barrier [lookup]=rh_lookup
    [prefetch]=rh_loader_next [serving]=rh_loader_next)
# A rank whose prefetching is far enough ahead has not arrived either.
declare -A blamed=([prefetch]='rank 1 on .* not arrived')

# fails FATE PHASE. When a rank dies, the launcher ends the job before any deadline passes.
fails() {
    local folder=$RANKHOP_SCRATCH/$1-$2 status=0
    victim "$folder" "$1" "$DEADLINE" "$2" || status=$?
    ended_soon "$folder" "$status"
    [ "$1" = kill ] || grep -q "^timed out: .*${awaited[$2]}" "$folder/log" ||
        complain "$folder" "no timeout names ${awaited[$2]}"
    # The launcher wakes the stopped rank to end it, so a later timeout may find nobody missing.
    [ "$1" = kill ] || [ "$2" = serving ] || grep -am1 '^timed out' "$folder/log" |
        grep -q "${blamed[$2]:-: rank 1 on [^ ,]* has not arrived}" ||
        complain "$folder" "the first timeout does not name the stopped rank"
    [ "$1" = kill ] || [ "$2" = serving ] || ! grep -a '^timed out.* not arrived' "$folder/log" |
        grep -v "${blamed[$2]:-: rank 1 on [^ ,]* has not arrived}" ||
        complain "$folder" "a timeout names the wrong rank"
}

# resumes PHASE
resumes() {
    local folder=$RANKHOP_SCRATCH/suspend-$1
    victim "$folder" suspend "$DEADLINE" "$1" || complain "$folder" "the job failed"
    [ -s "$folder/struck" ] || complain "$folder" "the job was not suspended"
}

# survives PHASE...
survives() {
    local folder=$RANKHOP_SCRATCH/late-$1
    victim "$folder" late 60 "$@" || complain "$folder" "the job failed"
    [ "$(wc -l <"$folder/struck")" = $# ] || complain "$folder" "the rank was not late each time"
}

# A rank dies while a checkpoint is being replaced. The next save clears away what was left.
keeps_checkpoint() {
    local folder=$RANKHOP_SCRATCH/kill-save
    fails kill save
    compgen -G "$folder/checkpoint?*/*.npy" >/dev/null || complain "$folder" "no save was under way"
    # A process that nobody has reaped yet counts as running, so the files must look old.
    find "$folder"/checkpoint?* -exec touch -d '2 days ago' {} +
    victim "$folder" none 60 resume || complain "$folder" "the checkpoint is not whole"
    ! compgen -G "$folder/checkpoint?*" || complain "$folder" "a partial checkpoint is left"
}

# The jobs mostly sleep, so several run at once.
failed=0
for fate in stop kill; do
    jobs=()
    for phase in "${!awaited[@]}"; do
        fails "$fate" "$phase" &
        jobs+=($!)
        sleep 0.4
    done
    [ "$fate" = stop ] || for phase in lookup prefetch; do
        resumes "$phase" &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do
        wait "$job" || failed=1
    done
done
survives open barrier lookup prefetch
survives serving
keeps_checkpoint
exit "$failed"
