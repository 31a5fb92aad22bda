// Archives built entry by entry, so that a test can have ones which no tool would make.
import { crc32, gzipSync } from 'node:zlib';
import { Header } from 'tar';

/** An entry is `{ path, content?, mode?, type?, linkpath? }`. */
export function tarOf(entries) {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const data = Buffer.from(content);
    const header = new Header({ type: 'File', mode: 0o644, mtime: new Date(1e12), size: data.length, ...fields });
    header.encode();
    return [header.block, data, Buffer.alloc(-data.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const tgzOf = (entries) => gzipSync(tarOf(entries));

function record(size, signature, fields) {
  const bytes = Buffer.alloc(size);
  bytes.writeUInt32LE(signature);
  for (const [offset, width, value] of fields) bytes.writeUIntLE(value, offset, width);
  return bytes;
}

export function zipOf(entries) {
  const [bodies, directory] = [[], []];
  for (const { path, content = '', mode = 0o644, type, linkpath } of entries) {
    const name = Buffer.from(type === 'Directory' ? `${path}/` : path);
    const data = Buffer.from(linkpath ?? content);
    const kind = { SymbolicLink: 0o120000, Directory: 0o040000 }[type] ?? 0o100000;
    const sizes = (at) => [
      [at, 4, crc32(data)],
      [at + 4, 4, data.length],
      [at + 8, 4, data.length],
      [at + 12, 2, name.length],
    ];
    directory.push(
      record(46, 0x02014b50, [...sizes(16), [40, 2, kind | mode], [42, 4, Buffer.concat(bodies).length]]),
      name,
    );
    bodies.push(record(30, 0x04034b50, sizes(14)), name, data);
  }
  const [body, listing] = [Buffer.concat(bodies), Buffer.concat(directory)];
  const end = record(22, 0x06054b50, [
    [8, 2, entries.length],
    [10, 2, entries.length],
    [12, 4, listing.length],
    [16, 4, body.length],
  ]);
  return Buffer.concat([body, listing, end]);
}
