// Listening sockets that systemd holds from one router to the next, so that a restart refuses no connection.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, type Server, Socket } from 'node:net';
import type { Address } from '../platform/addresses.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';

const FIRST_FD = 3;
const STORE_NAME = 'skep-listeners';
const SENDMSG: Partial<Record<NodeJS.Architecture, number>> = { x64: 46, arm64: 211 };
const NOTIFY_MS = 10_000;

// Node cannot send a descriptor in a datagram, nor can systemd-notify before version 254. Debian and Ubuntu always have
// Perl. The barrier keeps the sender alive until systemd has looked up whose it is.
const NOTIFY = String.raw`
  use Socket;
  my ($sendmsg, $notice, $count) = @ARGV;
  socket(S, AF_UNIX, SOCK_DGRAM, 0) and connect(S, pack_sockaddr_un($ENV{NOTIFY_SOCKET})) or die "$!\n";
  sub notify {
    my ($text, @fds) = @_;
    my $rights = @fds ? pack('Q i i i* x!8', 16 + 4 * @fds, SOL_SOCKET, SCM_RIGHTS, @fds) : '';
    my $vector = pack('P Q', $text, length $text);
    my $message = pack('x16 P Q P Q x8', $vector, 1, $rights, length $rights);
    syscall($sendmsg + 0, fileno S, $message, 0) >= 0 or die "$!\n";
  }
  my @fds = ${FIRST_FD} .. ${FIRST_FD - 1} + $count;
  do { notify($notice, splice @fds, 0, 200) } while @fds;
  pipe(R, W); notify('BARRIER=1', fileno W); close W; <R>;`;

const descriptorOf = (socket: object): number => (socket as { _handle: { fd: number } })._handle.fd;

/** Those of the router before this one, and those of a socket unit. Outside systemd there are none. */
export class KeptSockets {
  readonly #unused = new Set<Socket>();

  private constructor(
    private readonly notifySocket: string | undefined,
    private readonly logger: Logger,
  ) {}

  static async inherit(logger: Logger): Promise<KeptSockets> {
    const { NOTIFY_SOCKET, LISTEN_PID, LISTEN_FDS, LISTEN_FDNAMES } = process.env;
    const kept = new KeptSockets(NOTIFY_SOCKET, logger);
    if (LISTEN_PID !== String(process.pid)) return kept;
    for (let fd = FIRST_FD; fd < FIRST_FD + Number(LISTEN_FDS); fd++)
      kept.#unused.add(new Socket({ fd, readable: false, writable: false }).unref());
    // Take them out of systemd's store, or the port of a route that is removed would stay open.
    if (LISTEN_FDNAMES?.includes(STORE_NAME)) await kept.#notify('FDSTOREREMOVE=1', []);
    return kept;
  }

  get canKeep(): boolean {
    return this.notifySocket !== undefined;
  }

  /** What to listen on in place of this address. One with the same port on another host would be in the way, and is closed. */
  take({ host, port }: Address): Socket | undefined {
    let found: Socket | undefined;
    for (const socket of this.#unused) {
      const own = socket.address() as AddressInfo;
      if (own.port !== port) continue;
      this.#unused.delete(socket);
      if (own.address === host && !found) found = socket.ref();
      else socket.destroy();
    }
    return found;
  }

  closeUnused(): void {
    for (const socket of this.#unused) socket.destroy();
    this.#unused.clear();
  }

  /** After this, connections to them wait for the next router. systemd closes them if none is to start. */
  keep(servers: readonly Server[]): Promise<void> {
    return this.#notify('FDSTORE=1', [...servers.filter(({ listening }) => listening), ...this.#unused]);
  }

  async #notify(notice: string, sockets: readonly (Server | Socket)[]): Promise<void> {
    if (!this.canKeep) return;
    try {
      const sendmsg = SENDMSG[process.arch];
      if (!sendmsg) throw new Error(`skep cannot do that on ${process.arch}`);
      const words = [String(sendmsg), `${notice}\nFDNAME=${STORE_NAME}`, String(sockets.length)];
      const perl = spawn('perl', ['-e', NOTIFY, ...words], {
        env: { NOTIFY_SOCKET: this.notifySocket, PATH: process.env.PATH },
        stdio: ['ignore', 'ignore', 'inherit', ...sockets.map(descriptorOf)],
        timeout: NOTIFY_MS,
      });
      const [code] = (await once(perl, 'exit')) as [number | null];
      if (code !== 0) throw new Error('it failed');
    } catch (error) {
      this.logger.warn(
        { cause: causeOf(error) },
        'cannot hand the ports to systemd by way of perl, so a restart closes them',
      );
    }
  }
}
