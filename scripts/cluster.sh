#!/usr/bin/env bash
# Runs a build cluster on loopback until it is interrupted: BuildGrid, its database, and two buildbox-workers.
# Any user of this machine can have the workers run a command, so use it only where you trust them all.
# Usage: cluster.sh FOLDER [PORT]
# FOLDER gets the stored files, the logs, each worker's process id in worker-N.pid, and last the address in `url`.
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || [ $# = 2 ] || die "usage: cluster.sh FOLDER [PORT]"
buildbox=$NEWEST/usr/bin
buildgrid=$LAB/buildgrid/bin
postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
for program in "$buildbox/buildbox-worker" "$buildgrid/bgd" "$postgres/initdb"; do
  [ -x "$program" ] || die "there is no $program; run scripts/setup.sh"
done

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# start NAME COMMAND...: in a process group of its own, so that its children can be stopped with it.
start() {
  local name=$1
  shift
  setsid setpriv --pdeathsig TERM "$@" > "$CLUSTER_FOLDER/$name.log" 2>&1 < /dev/null &
  groups+=("-$!")
  echo $! > "$CLUSTER_FOLDER/$name.pid"
}

# await NAME COMMAND...: until the command succeeds, or NAME has ended.
await() {
  local name=$1
  shift
  until "$@" > /dev/null 2>&1; do
    kill -0 "$(cat "$CLUSTER_FOLDER/$name.pid")" 2> /dev/null || die "$name ended: $(tail "$CLUSTER_FOLDER/$name.log")"
    sleep 0.2
  done
}

stop() {
  rm -f "$CLUSTER_FOLDER/url"
  # PostgreSQL frees its shared memory only if it is asked to quit.
  if [ -e "$sockets/database/postmaster.pid" ]; then
    "${as_owner[@]}" "$postgres/pg_ctl" stop --silent --mode=immediate --pgdata="$sockets/database" || true
  fi
  { kill -KILL -- "${groups[@]}" && wait; } 2> /dev/null || true
  rm -rf "$sockets"
}

start_database() {
  local folder=$sockets/database
  mkdir "$folder"
  if [ "$(id -u)" = 0 ]; then
    # PostgreSQL refuses to run as root.
    as_owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups --pdeathsig QUIT)
    chmod 711 "$sockets"
    chown nobody "$folder"
  fi
  "${as_owner[@]}" "$postgres/initdb" --no-sync --auth=trust --username=grid --locale=C --encoding=UTF8 "$folder" > /dev/null
  start database "${as_owner[@]}" "$postgres/postgres" -D "$folder" -F -k "$folder" -h ''
  await database "$postgres/pg_isready" --host="$folder" --username=grid
  export CLUSTER_DATABASE="postgresql+psycopg2://grid@/postgres?host=$folder"
  "$buildgrid/python3" -c '
import os, sqlalchemy
from buildgrid.server.sql.models import Base
Base.metadata.create_all(sqlalchemy.create_engine(os.environ["CLUSTER_DATABASE"]))'
}

start_server() {
  start server "$buildgrid/bgd" server start "$ROOT/scripts/cluster.yml"
  await server "$buildbox/casupload" --remote="$url" --retry-limit=0 --request-timeout=5 "$ROOT/scripts/cluster.yml"
}

# The workers share a proxy that keeps what they have downloaded. Jobs inherit their environment, so it is bare.
start_workers() {
  local bare=(env -i PATH=/usr/bin:/bin BUILDBOX_STAGER=copy-or-link) proxy=$sockets/proxy/socket number
  mkdir -m 700 "${proxy%/*}"
  start proxy "${bare[@]}" "$buildbox/buildbox-casd" --cas-remote="$url" --bind="unix:$proxy" "$CLUSTER_FOLDER/proxy"
  await proxy test -S "$proxy"
  for number in 1 2; do
    start "worker-$number" "${bare[@]}" "$buildbox/buildbox-worker" --bots-remote="$url" --cas-remote="unix:$proxy" \
      --buildbox-run="$buildbox/buildbox-run-hosttools" --platform pool=loopback --max-wait-time=4 "worker-$number"
  done
}

mkdir -p "$1"
CLUSTER_FOLDER=$(realpath "$1")
CLUSTER_PORT=${2:-$(free_port)}
export CLUSTER_FOLDER CLUSTER_PORT
url=http://127.0.0.1:$CLUSTER_PORT
# The path of a socket must be short, and the database's owner must be able to reach it.
sockets=$(mktemp -d /tmp/offld-cluster.XXXXXX)
groups=()
as_owner=()
trap stop EXIT
trap exit INT TERM HUP
cd "$sockets"

start_database
start_server
start_workers
echo "$url" > "$CLUSTER_FOLDER/url"
echo "The cluster is ready. With $buildbox/trexe on PATH, link with --offload-remote=$url"
wait "$(cat "$CLUSTER_FOLDER/server.pid")" || die "the server ended: $(tail "$CLUSTER_FOLDER/server.log")"
