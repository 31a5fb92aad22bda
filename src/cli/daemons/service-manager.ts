// Tells systemd that a daemon is ready, how it stands, and that its event loop still turns.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Node has no Unix datagram sockets. A small shell runs the program, since Node would fork its whole heap each time.
// The program waits 5 s for a busy systemd, which later drops a notice whose sender is gone. So it is run again at once.
const NOTIFIER = `while read -r status; do
  for try in 1 2 3 4 5 6; do systemd-notify READY=1 WATCHDOG=1 "STATUS=$status" && break; done
done`;
const NOTICES_PER_WATCHDOG = 6;
const UNWATCHED_MS = 10_000;

/** Does nothing outside a unit of `Type=notify`. Gives a way to send the status at once, rather than in its turn. */
export function reportToServiceManager(status: () => string): () => void {
  const { NOTIFY_SOCKET, WATCHDOG_USEC, PATH } = process.env;
  if (!NOTIFY_SOCKET) return () => {};
  // A plugin must not speak for the daemon.
  delete process.env.NOTIFY_SOCKET;
  let notifier: Socket | undefined;

  function startNotifier(): Socket {
    const env = { NOTIFY_SOCKET, PATH };
    const shell = spawn('/bin/sh', ['-c', NOTIFIER], { cwd: '/', env, stdio: ['pipe', 'ignore', 'ignore'] });
    const gone = (): void => void (notifier = undefined);
    shell.on('error', gone).on('exit', gone).unref();
    return (shell.stdin as Socket).on('error', () => {}).unref();
  }

  function send(): void {
    notifier ??= startNotifier();
    if (notifier.writableLength === 0) notifier.write(`${status()}\n`);
  }
  setInterval(send, Number(WATCHDOG_USEC) / 1000 / NOTICES_PER_WATCHDOG || UNWATCHED_MS).unref();
  send();
  return send;
}
