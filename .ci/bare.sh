#!/bin/bash
# Usage: .ci/bare.sh ROOT [COMMAND...]
# Run ./run demo and ./run test, or the given commands of ./run, on a clone of the last commit in a
# bare Debian made by debootstrap. ROOT is made unless it is there. Needs root.
set -euo pipefail

source_folder=$(cd "$(dirname "$0")/.." && pwd)
root=$(realpath -m "$1")
shift
[ $# -gt 0 ] || set -- demo test

[ -x "$root/usr/bin/apt-get" ] || debootstrap --variant=minbase bookworm "$root" >/dev/null
cp /etc/hosts /etc/resolv.conf "$root/etc"
rm -rf "$root/rankhop"
git clone -q --no-hardlinks "$source_folder" "$root/rankhop"

# The mounts are private to these processes, and end with them.
# shellcheck disable=SC2016
unshare --mount --propagation private bash -ec '
    for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
    for command; do
        chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root /rankhop/run "$command"
    done' "$root" "$@"
