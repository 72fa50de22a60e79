#!/bin/bash
# tools.sh DIR: put the Debian programs that a node needs under DIR. The packages are unpacked,
# not installed, so no maintainer script runs and no system service is enabled.
set -euo pipefail
DEB=${1:?directory for the programs}
mkdir -p "$DEB/archives/partial"
apt-get update -qq
apt-get install -qq -y --download-only --reinstall --no-install-recommends \
  -o Dir::Cache::archives="$DEB/archives" -o APT::Sandbox::User=root -o Debug::NoLocking=1 \
  containerd runc containernetworking-plugins iproute2 iptables buildah mmdebstrap
for d in "$DEB"/archives/*.deb; do dpkg -x "$d" "$DEB"; done
rm -r "$DEB/archives"
for n in iptables ip6tables; do for s in "" -save -restore; do
  ln -sf xtables-nft-multi "$DEB/usr/sbin/$n$s"
done; done
