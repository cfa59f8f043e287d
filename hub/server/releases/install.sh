#!/bin/sh
# Installs Towline for this user, then runs `towline ARGS`. The hub fills in the three values below.
set -eu

feed='@FEED@'
self_signed='@SELF_SIGNED@'
releases='@RELEASES@'

fail() {
  printf 'towline: %s\n' "$1" >&2
  exit 1
}

is_whole() {
  [ -f "$archive" ] || return 1
  if command -v sha256sum >/dev/null; then sum=$(sha256sum <"$archive")
  elif command -v shasum >/dev/null; then sum=$(shasum -a 256 <"$archive")
  else fail "The download cannot be checked here. Install sha256sum or shasum."
  fi
  [ "${sum%% *}" = "$sha256" ]
}

fetch() {
  set -- -fgL --retry 3 --max-filesize "$size" -C - -o "$archive"
  if [ -t 2 ]; then set -- "$@" --progress-bar; else set -- "$@" -sS; fi
  # No authority knows a hub's own certificate. The hash vouches for the archive.
  if [ "$self_signed" = yes ]; then set -- "$@" -k; fi
  curl "$@" "$feed/$name"
}

bootstrap() {
  case $(uname -m) in
    x86_64 | amd64) arch=x64 ;;
    aarch64 | arm64) arch=arm64 ;;
    armv7*) arch=arm ;;
    *) arch=$(uname -m) ;;
  esac
  platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$arch
  release=$(printf '%s\n' "$releases" | grep "^$platform ") ||
    fail "This hub has no release for $platform. Install Towline with npm instead."
  read -r _ name size sha256 <<END
$release
END
  downloads=$home/program/downloads
  (umask 077 && mkdir -p "$downloads")
  archive=$downloads/$name.unverified

  cut_short="The download failed. Run this again to resume it."
  # What an earlier run left is given up when the server refuses to resume it, or it ends as another file.
  if [ -f "$archive" ] && ! is_whole; then
    fetch || case $? in 22 | 33 | 63) ;; *) fail "$cut_short" ;; esac
    is_whole || rm -f "$archive"
  fi
  [ -f "$archive" ] || fetch || fail "$cut_short"
  is_whole || { rm -f "$archive"; fail "The download does not have the expected SHA-256, so nothing was installed."; }

  unpacked=$(mktemp -d "$downloads/unpacked.XXXXXX")
  trap 'rm -rf "$unpacked"' EXIT
  tar -xzf - -C "$unpacked" <"$archive"
  set -- "$unpacked/towline/node" "$unpacked/towline/cli-main.cjs"
  "$@" version >/dev/null || fail "This release does not run on this computer. Install Towline with npm instead."
  "$@" install
  rm -rf "$unpacked" "$archive"
}

# Nothing runs until the last line has arrived.
main() {
  case " $* " in *" --allow-root "*) export TOWLINE_ALLOW_ROOT=1 ;; esac
  if [ "$(id -u)" = 0 ] && [ "${TOWLINE_ALLOW_ROOT:-}" != 1 ]; then
    fail "The agent does not run as root. Run this as your own user; in a container, add --allow-root."
  fi
  home=${TOWLINE_HOME:-$HOME/.towline}
  case $home in \~/*) home=$HOME${home#\~} ;; esac
  towline=$home/bin/towline
  # An installed program updates itself in setup, if it knows that command.
  if [ $# -lt 2 ] || ! "$towline" "$1" "$2" --help >/dev/null 2>&1 </dev/null; then bootstrap </dev/null; fi
  [ $# -gt 0 ] || exit 0
  # This script is on stdin, and setup has questions for the terminal.
  if [ -t 2 ] && (true </dev/tty) 2>/dev/null; then exec "$towline" "$@" </dev/tty; fi
  exec "$towline" "$@" </dev/null
}

main "$@"
