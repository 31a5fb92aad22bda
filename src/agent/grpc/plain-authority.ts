import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { AuthorityRewriter } from './authority-rewriter.js';

/** The connection as Node's HTTP/2 can take it, though the client names a socket's path as its `:authority`. */
export function withPlainAuthority(socket: Socket): Duplex {
  const rewriter = new AuthorityRewriter();
  const connection = new Duplex({
    read: () => void socket.resume(),
    write: (chunk: Buffer, _, done) => void socket.write(chunk, done),
    final: (done) => void socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (chunk: Buffer) => {
    try {
      for (const bytes of rewriter.rewrite(chunk)) if (!connection.push(bytes)) socket.pause();
    } catch {
      connection.destroy();
    }
  });
  socket.on('close', () => connection.destroy());
  return connection.on('error', () => socket.destroy());
}
