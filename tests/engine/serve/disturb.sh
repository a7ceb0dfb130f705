#!/usr/bin/env bash
# disturb.sh RANKS RANK|launcher SIGNAL COMMAND...: starts a run, signals one of its processes once the ranks are
# at work, and exits with the run's status; or with 99 if any of its processes is still there afterwards.
set -u
ranks=$1 target=$2 signal=$3
shift 3

# The run's processes inherit this mark, which tells them from any others on the machine.
mark="RANKCAST_TEST_RUN=$$-$RANDOM"
marked() { grep -lsz "^$mark$" /proc/[0-9]*/environ | cut -d/ -f3; }
process_of_rank() {
    for pid in $(marked); do grep -qsz "^OMPI_COMM_WORLD_RANK=$1$" "/proc/$pid/environ" && echo "$pid"; done
}
# A rank's watchdog has started once it catches SIGUSR1, which is bit 9 of the mask.
is_watching() {
    local mask
    mask=$(awk '/^SigCgt/ {print $2}' "/proc/$(process_of_rank "$1")/status" 2>/dev/null)
    [ -n "$mask" ] && ((0x$mask >> 9 & 1))
}

env "$mark" "$@" &
launcher=$!
for ((rank = 0; rank < ranks; rank++)); do
    until is_watching $rank; do
        ((SECONDS < 60)) || { kill $launcher; exit 98; }
        sleep 0.05
    done
done
sleep 0.5
if [ "$target" = launcher ]; then kill "-$signal" $launcher; else kill "-$signal" "$(process_of_rank "$target")"; fi
wait $launcher
status=$?

left=$(marked)
[ -z "$left" ] || { kill -KILL $left; exit 99; }
exit $status
