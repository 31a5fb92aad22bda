declare module 'hpack.js' {
  interface Decompressor {
    write(block: Buffer): void;
    /** Decodes what was written. A fault is an `error` event, and so is thrown while nobody listens. */
    execute(): void;
    /** Names and values have one character for each byte. */
    read(): { name: string; value: string } | null;
  }
  const hpack: { decompressor: { create(options: { table: { maxSize: number } }): Decompressor } };
  export default hpack;
}
