#!/bin/sh
# Installs the programs that test/deploy needs into DIR/bin, and skips those that are there. It starts no service.
# All come from conda-forge except Prometheus, which comes from Debian, as conda-forge has no promtool.
set -eu

usage() {
  echo "Usage: $0 DIR [--quick]" >&2
  echo "  --quick leaves out kube-apiserver, kubectl and etcd, which only the server-side dry run needs." >&2
  exit 2
}

packages='kubernetes-helm docker-compose redis-server'
programs='helm docker-compose redis-server redis-cli'
case "$#:${2:-}" in
  1:)
    packages="$packages kubernetes-server kubernetes-client etcd"
    programs="$programs kube-apiserver kubectl etcd"
    ;;
  2:--quick) ;;
  *) usage ;;
esac
case "$1" in -* | '') usage ;; esac
mkdir -p "$1/bin"
cd "$1"

installed() {
  for program in "$@"; do [ -x "bin/$program" ] || return 1; done
}

need() {
  command -v "$1" >/dev/null && return
  echo "Installing $2 needs $1. Without it, put them on PATH yourself." >&2
  exit 1
}

# shellcheck disable=SC2086
if ! installed $programs; then
  need micromamba "$programs"
  if [ -d conda/conda-meta ]; then action=install; else action=create; fi
  micromamba "$action" --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge $packages
  for program in $programs; do ln -sf "../conda/bin/$program" bin/; done
fi

if ! installed prometheus promtool; then
  need apt-get 'prometheus promtool'
  [ "$(id -u)" != 0 ] || apt-get update -qq
  mkdir -p debian
  # Since Debian 13, promtool is a package of its own.
  (cd debian && apt-get download -qq prometheus $(apt-cache pkgnames promtool))
  for package in debian/*.deb; do dpkg-deb --extract "$package" debian && rm "$package"; done
  ln -sf ../debian/usr/bin/prometheus ../debian/usr/bin/promtool bin/
fi

# shellcheck disable=SC2086
installed $programs prometheus promtool || {
  echo "The packages left some of these out of $PWD/bin: $programs prometheus promtool" >&2
  exit 1
}
