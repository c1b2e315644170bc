// Reads a JSON Lines file as people re-save one: with a byte-order mark, CRLF, UTF-16, gzip or blank lines.
import { isAscii } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';

const CHUNK_BYTES = 256 * 1024;
const SNIFF_BYTES = 4;

export interface TextLine {
  /** Without its line ending. Empty when `overlong`. */
  text: string;
  /** From 1, counting blank lines. */
  number: number;
  /** False for a last line with no line ending, which a crash may have torn. */
  terminated: boolean;
  overlong: boolean;
}

export interface TextOptions {
  /** Longer lines are not held in memory. Default 256 MiB. */
  maxLineBytes?: number;
}

/** The same bytes, with a first chunk that is long enough to tell the encoding by. */
async function peek(chunks: AsyncIterable<Buffer>): Promise<{ head: Buffer; all: AsyncIterable<Buffer> }> {
  const iterator = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < SNIFF_BYTES) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* all(): AsyncIterable<Buffer> {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { head, all: all() };
}

interface Decoder {
  write(bytes: Buffer): string;
  end(): string;
}

/** Copies ASCII straight through, which is several times faster than decoding it. */
function utf8Decoder(): Decoder {
  const decoder = new StringDecoder('utf8');
  return {
    write: (bytes) =>
      bytes.length > 0 && isAscii(bytes) ? decoder.end() + bytes.toString('latin1') : decoder.write(bytes),
    end: () => decoder.end(),
  };
}

function decoderFor([first, second]: Buffer): Decoder {
  const littleEndian = (first === 0xff && second === 0xfe) || (first === 0x7b && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second === 0x7b);
  if (!littleEndian && !bigEndian) return utf8Decoder();
  const decoder = new TextDecoder(littleEndian ? 'utf-16le' : 'utf-16be');
  return { write: (bytes) => decoder.decode(bytes, { stream: true }), end: () => decoder.decode() };
}

async function* decode(chunks: AsyncIterable<Buffer>): AsyncIterable<string> {
  let { head, all } = await peek(chunks);
  if (head[0] === 0x1f && head[1] === 0x8b) {
    ({ head, all } = await peek(pipeline(Readable.from(all), createGunzip({ chunkSize: CHUNK_BYTES }), () => {})));
  }
  const decoder = decoderFor(head);
  for await (const chunk of all) yield decoder.write(chunk);
  yield decoder.end();
}

/** The file's lines that are not blank, a batch at a time. `-` is standard input. */
export async function* readLines(path: string, options: TextOptions = {}): AsyncIterable<TextLine[]> {
  const { maxLineBytes = 256 * 1024 * 1024 } = options;
  let pending = '';
  let overlong = false;
  let number = 0;
  let afterReturn = false;

  const extend = (text: string): void => {
    overlong ||= pending.length + text.length > maxLineBytes;
    pending = overlong ? '' : pending + text;
  };
  const finish = (lines: TextLine[], terminated: boolean): void => {
    // Files that were joined have a byte-order mark at the start of each.
    const text = pending.charCodeAt(0) === 0xfeff ? pending.slice(1) : pending;
    number++;
    if (overlong || /\S/.test(text)) lines.push({ text, number, terminated, overlong });
    pending = '';
    overlong = false;
  };

  const input = path === '-' ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
  for await (const chunk of decode(input)) {
    if (chunk === '') continue;
    const text: string = afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk;
    afterReturn = text.endsWith('\r');
    const lines: TextLine[] = [];
    text.split(text.includes('\r') ? /\r\n?|\n/ : '\n').forEach((part, index) => {
      if (index > 0) finish(lines, true);
      extend(part);
    });
    if (lines.length > 0) yield lines;
  }
  const last: TextLine[] = [];
  finish(last, false);
  if (last.length > 0) yield last;
}
