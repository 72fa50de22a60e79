#!/bin/bash
# Local images, no registry. Layers are kept in $KC_IMAGES.
#   images.sh base               pause image, and a stand-in for python:3.11-slim
#   images.sh build TAG DIR TAR  build DIR/Dockerfile on that base, into the archive TAR if not ""; more flags go to buildah
set -euo pipefail
. "$(dirname "$0")/env.sh"
: "${KC_IMAGES:?directory for image storage and archives}"
mkdir -p "$KC_IMAGES/tmp"
if [ -z "${KC_PRIVATE:-}" ]; then KC_PRIVATE=1 exec unshare --mount --propagation private "$0" "$@"; fi
mount -n -t tmpfs tmpfs /var/lib   # buildah keeps a cache in /var/lib/containers whatever --root says
# buildah re-runs itself without LD_LIBRARY_PATH, so lay its libraries over the system's (privately).
mount -n -t overlay overlay -o "ro,lowerdir=/usr/lib/x86_64-linux-gnu:$LD_LIBRARY_PATH" /usr/lib/x86_64-linux-gnu
export TMPDIR=$KC_IMAGES/tmp CONTAINERS_CONF=$KC_IMAGES/containers.conf
printf '[network]\nnetwork_config_dir = "%s"\n' "$TMPDIR" >"$CONTAINERS_CONF"   # not /etc/cni
b() { buildah --root "$KC_IMAGES/store" --runroot "$KC_IMAGES/run" --storage-driver overlay "$@"; }
POLICY=(--signature-policy "$DEB/etc/containers/policy.json")
save() { b push -q "${POLICY[@]}" "$1" "docker-archive:$2:$1"; } # TAG TAR
from_dir() { # DIR TAG [buildah config flags]
  local c; c=$(b from "${POLICY[@]}" scratch)
  b add -q "$c" "$1" /; b config "${@:3}" "$c"; b commit -q --rm "${POLICY[@]}" "$c" "$2" >/dev/null
}
case ${1:-} in
base)
  p=$TMPDIR/pause r=$TMPDIR/rootfs; rm -rf --one-file-system "$p" "$r"; mkdir "$p"
  gcc -Os -static -s -o "$p/pause" -xc - <<'C'
#include <signal.h>
#include <unistd.h>
static void quit(int s) { (void)s; _exit(0); }
int main(void) { signal(SIGTERM, quit); signal(SIGINT, quit); signal(SIGCHLD, SIG_IGN); for (;;) pause(); }
C
  from_dir "$p" localhost/pause:local --entrypoint '["/pause"]' --user 65535:65535
  save localhost/pause:local "$KC_IMAGES/pause.tar"
  mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --include=ca-certificates,netbase,passwd,python3,python3-venv \
    bookworm "$r" </dev/null >&2
  # Debian's Python 3.11, with `python`, `pip` and site-packages under /usr/local as in the official image.
  chroot "$r" env -i /usr/bin/python3 -m venv /usr/local
  rm -rf "$r"/var/cache/apt/archives/*.deb "$r"/var/lib/apt/lists/*
  from_dir "$r" localhost/python:3.11-slim --cmd python3 --env LANG=C.UTF-8 \
    --env PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
  rm -rf --one-file-system "$p" "$r" ;;
build)
  # RUN steps use this machine's network and CA bundle, so pip works as it does outside.
  ca=/etc/ssl/certs/ca-certificates.crt; printf '[global]\ncert = %s\n' $ca >"$TMPDIR/pip.conf"
  b build "${POLICY[@]}" --isolation chroot --pull-never --layers \
    -v $ca:$ca:ro -v "$TMPDIR/pip.conf:/etc/pip.conf:ro" "${@:5}" -t "$2" "$3" >&2
  [ -z "$4" ] || save "$2" "$4" ;;
*) sed -n '2,4p' "$0" >&2; exit 2 ;;
esac
