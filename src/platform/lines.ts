const MAX_LINE_CHARACTERS = 64 * 1024 * 1024;

/** The lines of a UTF-8 stream, without their newlines. It reads no faster than they are taken. */
export async function* splitLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop()!;
    if (partial.length > MAX_LINE_CHARACTERS) throw new Error('a line is longer than 64 MiB');
    yield* lines;
  }
  partial += decoder.decode();
  if (partial !== '') yield partial;
}
