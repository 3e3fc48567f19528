#!/bin/sh
# Roll a change through the fabric in waves, and stop at the first sign of harm.
#
#   rolling.sh CHG7 "upgrade spines,leaves to 5.14.0"
#
# It needs inventory.yaml, and your own command `upgrade DEVICE` on the PATH. Run it again to resume.
# MIN_CAPACITY and AT_MOST limit the waves; see `snapval order --help`.
# If the inventory lists probes, each step is watched, and fails if it loses traffic for more than a second.
set -e
change=${1:?usage: rolling.sh CHANGE STATEMENT}
statement=${2:?usage: rolling.sh CHANGE STATEMENT}
capacity=${MIN_CAPACITY:-50}

snapval pre "$change" --resume --expect "$statement"
watch="snapval watch $change --"
if snapval report "$change@pre" --json - | grep -q '"probes": \[\]'; then watch=; fi
# Assigned first, because `set -e` does not see a failure inside `for wave in $(...)`.
waves=$(snapval order "$change" --waves --min-capacity "$capacity" --at-most "${AT_MOST:-10%}")
for wave in $waves; do
    snapval ready "$wave" --min-capacity "$capacity"
    # `post` runs inside the watch, so that the time until the fabric has settled is measured too.
    $watch sh -ec '
        started= failed=
        for device in $(echo "$2" | tr , " "); do
            upgrade "$device" &
            started="$started $!:$device"
        done
        # Every upgrade runs to its end, even if another has failed.
        for each in $started; do wait "${each%%:*}" || failed="$failed ${each#*:}"; done
        if [ "$failed" ]; then echo "upgrade failed on$failed" >&2; exit 1; fi
        # The report is named after the first device.
        snapval post "$1" --done "$2" --wait "${WAIT:-15m}" --settle "${SETTLE:-10s}" --junit "${2%%,*}.xml"
    ' step "$change" "$wave"
done
snapval post "$change"
