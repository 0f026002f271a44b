# What comes before the commands of each page of the manual. The page's folder is its home.
set -eE
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
trap 'kill $(jobs -p) 2>/dev/null || true; vesper session stop >/dev/null 2>&1 || true' EXIT
export PATH=$HOME/.local/bin:$PATH BROWSER=true

# `vesper view` serves until it is ended, so it is ended once it has given its address.
vesper() {
  if [ "$1" != view ]; then
    command vesper "$@"
    return
  fi
  : >view.log
  "$(type -P vesper)" "$@" >view.log 2>&1 &
  local server=$!
  until grep -q http://127.0.0.1 view.log; do
    kill -0 $server || { cat view.log >&2; return 1; }
    sleep 0.01
  done
  kill $server
}

quietly() {
  "$@" >/dev/null 2>&1
}

# Sets $service once the program runs in that process.
start_service() {
  ./service &
  service=$!
  until [ "$(cat /proc/$service/comm)" = service ]; do sleep 0.01; done
}

start_dotnet_service() {
  dotnet shop.dll serve >service.log &
  service=$!
  until grep -qs ready service.log; do sleep 0.01; done
}
