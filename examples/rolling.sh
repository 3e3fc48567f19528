#!/bin/sh
# Roll a change through the fabric one device at a time, and stop at the first sign of harm.
#
#   rolling.sh CHG7 "upgrade spines,leaves to 5.14.0"
#
# It needs inventory.yaml, and your own command `upgrade DEVICE` on the PATH. Run it again to resume.
set -e
change=${1:?usage: rolling.sh CHANGE STATEMENT}
statement=${2:?usage: rolling.sh CHANGE STATEMENT}

snapval pre "$change" --resume --expect "$statement"
# Assigned first, because `set -e` does not see a failure inside `for device in $(...)`.
devices=$(snapval order "$change")
for device in $devices; do
    snapval ready "$device"
    upgrade "$device"
    snapval post "$change" --done "$device" --wait "${WAIT:-15m}" --settle "${SETTLE:-10s}" --junit "$device.xml"
done
snapval post "$change"
