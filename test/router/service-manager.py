"""Runs a command as systemd runs a unit with a store of descriptors. SIGHUP restarts it. test/machine has the real one."""
import os, signal, socket, sys, threading

notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
notices.bind('notify')
store = []

def listen():
    while True:
        text, fds, _, _ = socket.recv_fds(notices, 4096, 253)
        fields = dict(line.split('=', 1) for line in text.decode().splitlines())
        if 'FDSTORE' in fields:
            store.extend((fields['FDNAME'], fd) for fd in fds)
            continue
        if 'FDSTOREREMOVE' in fields:
            fds += [store.pop()[1] for _ in list(store)]
        for fd in fds:
            os.close(fd)

threading.Thread(target=listen, daemon=True).start()
signal.signal(signal.SIGHUP, lambda *_: os.kill(pid, signal.SIGTERM))
while True:
    pid = os.fork()
    if pid == 0:
        for at, (_, fd) in enumerate(store):
            os.dup2(fd, 500 + at)
        for at in range(len(store)):
            os.dup2(500 + at, 3 + at)
        os.closerange(3 + len(store), 1024)
        os.environ.update(NOTIFY_SOCKET=os.path.abspath('notify'), LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(store)),
                          LISTEN_FDNAMES=':'.join(name for name, _ in store))
        os.execv(sys.argv[1], sys.argv[1:])
    if os.waitpid(pid, 0)[1] != 0:
        sys.exit(1)
