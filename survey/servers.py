"""Servers under load on loopback. Their output is what their clients see."""

import os
import signal
import socket
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from case import TIME_OUT_S, Case, Outcome, finish, start
from harness import AS_USER

NGINX = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr crit; events {{}}
http {{ access_log off; gzip on; gzip_types *; {temporary} server {{ listen 127.0.0.1:{port}; root .; }} }}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def shell(script: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["bash", "-o", "pipefail", "-ec", script], capture_output=True, timeout=TIME_OUT_S, **AS_USER)


@dataclass
class Server(Case):
    # Scripts: one that clears the last run away, one that succeeds once it serves, and the clients.
    scripts: dict[str, str] = field(default_factory=dict)
    pid_file: str = ""
    stop: signal.Signals = signal.SIGTERM

    def run(self, recorder: list[str]) -> Outcome:
        Path(self.pid_file).unlink(missing_ok=True)
        shell(self.scripts.get("reset", "")).check_returncode()
        server, deadline = start([*recorder, *self.command]), time.monotonic() + TIME_OUT_S
        while server.poll() is None and time.monotonic() < deadline and shell(self.scripts["ready"]).returncode:
            time.sleep(0.1)
        clients = shell(self.scripts["clients"])
        if server.poll() is None:
            os.kill(int(Path(self.pid_file).read_text().split()[0]), self.stop)
        outcome = finish(server, 60)
        status = outcome.status or clients.returncode
        return Outcome(status, clients.stdout + clients.stderr, outcome.errors)


def redis(port: int) -> Server:
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--pidfile", "redis.pid"]
    ask = f"redis-cli -p {port}"
    clients = f"""
        redis-benchmark -p {port} -n 10000 -t incr,lpush,sadd -q >/dev/null
        {ask} get counter:__rand_int__; {ask} llen mylist; {ask} eval 'return redis.pcall("llen", "myset")' 0
        {ask} bgsave; until {ask} info persistence | grep rdb_bgsave_in_progress:0; do sleep 0.1; done
        {ask} info persistence | grep rdb_last_bgsave_status"""
    scripts = {"reset": "rm -f dump.rdb", "ready": f"{ask} ping", "clients": clients}
    return Server("Redis", "C", command, scripts=scripts, pid_file="redis.pid")


def nginx(port: int) -> Server:
    temporary = " ".join(f"{kind}_temp_path nginx-temp;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    Path("nginx.conf").write_text(NGINX.format(port=port, temporary=temporary))
    site = f"http://127.0.0.1:{port}"
    clients = f"""
        wrk -t1 -c20 -d2s --timeout 60s {site}/stacks.c | sed -n '/rrors\\|Non-2xx/p'
        kill -HUP $(cat nginx.pid); sleep 0.5
        curl -sSf --noproxy '*' --compressed {site}/text | sha1sum"""
    scripts = {"ready": f"test -s nginx.pid && curl -sf --noproxy '*' {site}/small.c", "clients": clients}
    command = ["nginx", "-p", os.getcwd(), "-c", "nginx.conf", "-e", "stderr"]
    return Server("nginx", "C", command, scripts=scripts, pid_file="nginx.pid", stop=signal.SIGQUIT)


def postgres(port: int) -> Server:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    if not Path("database.new").exists():
        shell(f"{programs}/initdb -U survey --no-sync --no-locale database.new").check_returncode()
    to = f"-h 127.0.0.1 -p {port} -U survey postgres"
    clients = f"""
        {programs}/pgbench -iq {to} 2>/dev/null
        {programs}/pgbench -c4 -t200 --random-seed=1 {to} 2>&1 | grep 'actually processed'
        {programs}/psql -XAt {to} -c 'select count(*), sum(abalance) from pgbench_accounts' -c 'select 1/0' -c 'select 2'"""
    scripts = {"reset": "rm -rf database; cp -a database.new database", "ready": f"{programs}/psql -Xc '' {to}", "clients": clients}
    settings = ["listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories=", "fsync=off", "log_min_messages=panic"]
    command = [f"{programs}/postgres", "-D", "database", *(f"--{setting}" for setting in settings)]
    return Server("PostgreSQL", "C", command, scripts=scripts, pid_file="database/postmaster.pid", stop=signal.SIGINT)


def cases() -> list[Case]:
    return [server(free_port()) for server in [redis, nginx, postgres]]
