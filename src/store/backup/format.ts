// A backup is a line "skep backup VERSION", entries as they rest in the store, the byte 255, and the SHA-256 of all that.
// An entry is its shelf's number in one byte, three 32-bit big-endian lengths, and then its kind, key and value.
import { createHash } from 'node:crypto';
import { type Entry, type Page, PAGE_ROWS, type Shelf, SHELVES } from '../backend.js';

/** It rises with the schema too, since it also stands for what the rows mean. */
const VERSION = 2;
const FIRST_LINE = /^skep backup ([1-9]\d{0,8})\n/;
const LONGEST_FIRST_LINE = 22;
const END = 255;
const LENGTHS_BYTES = 12;
const CHECKSUM_BYTES = 32;
/** Far more than skep stores in one entry. It keeps a damaged length from taking all memory. */
const LARGEST_ENTRY_BYTES = 512 * 1024 * 1024;

function partsOf(shelf: Shelf, { kind, key, value }: Entry): Buffer[] {
  const fields = [Buffer.from(kind), Buffer.from(key), value];
  const head = Buffer.allocUnsafe(1 + LENGTHS_BYTES);
  head[0] = SHELVES.indexOf(shelf);
  for (const [index, { length }] of fields.entries()) head.writeUInt32BE(length, 1 + 4 * index);
  return [head, ...fields];
}

/** The first bytes come with the first page, so that a store that cannot be read fails before any are sent. */
export async function* writeBackup(pages: AsyncIterable<Page>): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  const firstLine = [Buffer.from(`skep backup ${VERSION}\n`)];
  const hashed = (parts: Buffer[]): Buffer => {
    const bytes = Buffer.concat([...firstLine.splice(0), ...parts]);
    hash.update(bytes);
    return bytes;
  };
  for await (const { shelf, entries } of pages) yield hashed(entries.flatMap((entry) => partsOf(shelf, entry)));
  yield Buffer.concat([hashed([Buffer.of(END)]), hash.digest()]);
}

class Input {
  readonly hash = createHash('sha256');
  #held: Buffer = Buffer.alloc(0);

  constructor(private readonly chunks: AsyncIterator<Uint8Array>) {}

  /** Gives at least `size` bytes unless the input ends first, and leaves them to be taken. */
  async peek(size: number): Promise<Buffer> {
    const parts: Uint8Array[] = [this.#held];
    for (let held = this.#held.length; held < size;) {
      const next = await this.chunks.next();
      if (next.done) break;
      parts.push(next.value);
      held += next.value.length;
    }
    if (parts.length > 1) this.#held = Buffer.concat(parts);
    return this.#held;
  }

  async take(size: number): Promise<Buffer> {
    if (this.#held.length < size && (await this.peek(size)).length < size) {
      throw new Error('it is cut short or damaged: it ends before its checksum');
    }
    const bytes = this.#held.subarray(0, size);
    this.#held = this.#held.subarray(size);
    this.hash.update(bytes);
    return bytes;
  }
}

async function readFirstLine(input: Input): Promise<void> {
  const [line, version] = FIRST_LINE.exec((await input.peek(LONGEST_FIRST_LINE)).toString('latin1', 0, 32)) ?? [];
  if (!line) throw new Error('it is not a skep backup');
  if (Number(version) > VERSION) {
    throw new Error(`a newer skep wrote it (format ${version}; this one knows up to ${VERSION}), so upgrade skep`);
  }
  await input.take(line.length);
}

async function readEntry(input: Input): Promise<Entry> {
  const lengths = await input.take(LENGTHS_BYTES);
  const keyAt = lengths.readUInt32BE(0);
  const valueAt = keyAt + lengths.readUInt32BE(4);
  const size = valueAt + lengths.readUInt32BE(8);
  if (size > LARGEST_ENTRY_BYTES) throw new Error('it is damaged: an entry has an impossible length');
  const bytes = await input.take(size);
  const [kind, key] = [bytes.toString('utf8', 0, keyAt), bytes.toString('utf8', keyAt, valueAt)];
  return { kind, key, value: bytes.subarray(valueAt) };
}

/** Nothing that it gives can be trusted until it has ended without a throw. */
export async function* readBackup(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Page> {
  const source = chunks[Symbol.asyncIterator]();
  const input = new Input(source);
  try {
    await readFirstLine(input);
    for (let [number] = await input.take(1); number !== END;) {
      const shelf = SHELVES[number!];
      if (!shelf) throw new Error('it is damaged: an entry is of no known sort');
      const entries: Entry[] = [];
      while (SHELVES[number!] === shelf && entries.length < PAGE_ROWS[shelf]) {
        entries.push(await readEntry(input));
        [number] = await input.take(1);
      }
      yield { shelf, entries };
    }
    const checksum = input.hash.copy().digest();
    if (!checksum.equals(await input.take(CHECKSUM_BYTES))) throw new Error('it is damaged: its checksum is wrong');
    if ((await input.peek(1)).length > 0) throw new Error('it is damaged: it goes on after its checksum');
  } finally {
    await source.return?.();
  }
}
