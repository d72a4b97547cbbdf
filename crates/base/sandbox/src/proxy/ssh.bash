#!/usr/bin/env bash
# Stands in for ssh on a command's PATH, and sends it through the sandbox's proxy.

# Ssh runs this as its ProxyCommand, with a host and a port.
if [ "$1" = --gremio-connect ]; then
  exec 3<>"/dev/tcp/127.0.0.1/$GREMIO_PROXY_PORT" || exit
  case $2 in *:*) host="[$2]" ;; *) host=$2 ;; esac
  printf 'CONNECT %s:%s HTTP/1.1\r\n\r\n' "$host" "$3" >&3
  read -r _ status _ <&3
  while read -r line <&3 && [ "$line" != $'\r' ]; do :; done
  if [ "$status" != 200 ]; then
    cat <&3 >&2
    exit 1
  fi
  exec 4<&0
  cat <&4 >&3 2>/dev/null &
  exec cat <&3
fi

# The user's own way to a host comes first. Its first hop is this script again, by its name.
if "$GREMIO_SSH" -G "$@" 2>/dev/null | grep -Eq '^proxy(command|jump) '; then
  exec -a "$0" "$GREMIO_SSH" "$@"
fi
exec "$GREMIO_SSH" -o "ProxyCommand='$0' --gremio-connect '%h' %p" "$@"
