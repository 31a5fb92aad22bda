import type { Duplex } from 'node:stream';

const ID_BYTES = 4;

function readId(stream: Duplex): Promise<number | undefined> {
  return new Promise((resolve) => {
    const finish = (id?: number): void => {
      stream.off('readable', read).off('end', finish).off('close', finish);
      resolve(id);
    };
    const read = (): void => {
      const bytes = stream.read(ID_BYTES) as Buffer | null;
      if (bytes) finish(bytes.length === ID_BYTES ? bytes.readUInt32LE() : undefined);
    };
    stream.on('readable', read).on('end', finish).on('close', finish);
  });
}

function writeId(stream: Duplex, id: number): void {
  const bytes = Buffer.alloc(ID_BYTES);
  bytes.writeUInt32LE(id);
  stream.write(bytes);
}

/** Pairs streams by number: one side offers a number in a call or a reply, and the other dials it. */
export class Broker {
  private readonly offers = new Map<number, (stream: Duplex) => void>();
  private nextId = 1;

  constructor(private readonly openStream: () => Duplex) {}

  /** The offer stands before the peer can learn its number, so no dial has to wait for it. */
  offer(serve: (stream: Duplex) => void): number {
    this.offers.set(this.nextId, serve);
    return this.nextId++;
  }

  withdraw(id: number): void {
    this.offers.delete(id);
  }

  async dial(id: number): Promise<Duplex> {
    const stream = this.openStream();
    writeId(stream, id);
    if ((await readId(stream)) === id) return stream;
    stream.destroy();
    throw new Error(`the peer did not accept stream ${id}`);
  }

  /** Takes a stream that the peer opened. */
  async receive(stream: Duplex): Promise<void> {
    const id = await readId(stream);
    const serve = id === undefined ? undefined : this.offers.get(id);
    if (id === undefined || !serve) {
      stream.destroy();
      return;
    }
    this.offers.delete(id);
    writeId(stream, id);
    serve(stream);
  }
}
