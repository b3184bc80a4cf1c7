#!/bin/sh
# Prints why slurmctld cannot save its state, or nothing. It writes each file anew before it lets the earlier one go.
folder=$(timeout 8 scontrol show config 2>/dev/null | sed -n 's/^StateSaveLocation *= *//p')
[ -d "$folder" ] || exit 0
size=$(du -ck "$folder"/*_state 2>/dev/null | tail -n 1 | cut -f 1)
probe=$folder/.probe-$$
said=$(dd if=/dev/zero of="$probe" bs=64K count=$((${size:-0} / 32 + 4)) conv=fsync status=none 2>&1) ||
    echo "slurmctld cannot save its state in $folder: ${said##*: }"
rm -f "$probe"
