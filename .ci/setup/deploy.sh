#!/usr/bin/env bash
# A stand-in phone for tests/host/phones: Android's own adb, adbd, shell and tools, and qemu for the aarch64 bundle.
# The packages are unpacked and never installed, because adbd ships a service that offers a shell to the network.
source "$(dirname "$0")/common.sh"

apt_install iproute2 libseccomp2
ROOT="$TOOLS/android"
BACKPORTS=(adb adbd)
PLAIN=(mksh toybox qemu-user-static)
if [ ! -e "$ROOT/.complete" ]; then
    APT="$(mktemp -d)"
    trap 'rm -rf "$APT"' EXIT
    mkdir -p "$APT/lists/partial" "$APT/archives/partial" "$APT/parts"
    # The machine's own Debian mirror, plus its backports, in a private list that leaves the system's apt alone.
    MIRROR="$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | awk '$2 == "bookworm" && !seen++ {print $1}')"
    printf 'deb %s %s main\n' "$MIRROR" bookworm "$MIRROR" bookworm-backports >"$APT/sources.list"
    OPTIONS=(-qq -o "Dir::Etc::sourcelist=$APT/sources.list" -o "Dir::Etc::sourceparts=$APT/parts"
        -o "Dir::State::lists=$APT/lists" -o "Dir::Cache=$APT" -o Debug::NoLocking=1 -o APT::Sandbox::User=root)
    apt-get "${OPTIONS[@]}" update
    apt-get "${OPTIONS[@]}" install -y --download-only --reinstall --no-install-recommends \
        -t bookworm-backports "${BACKPORTS[@]}" "${PLAIN[@]/%//bookworm}"
    rm -rf "$ROOT"
    mkdir -p "$ROOT"
    for package in "$APT"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x -C "$ROOT" --exclude='./usr/share' --exclude='*/systemd'
    done
    find "$ROOT/usr/bin" -name 'qemu-*' ! -name qemu-aarch64-static -delete
    ls "$APT/archives" >"$ROOT/.complete"
fi
