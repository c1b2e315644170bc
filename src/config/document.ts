import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { ConfigError, type KeyPath } from '../protocol/errors.js';

export interface ConfigDocument {
  readonly value: unknown;
  /** `file:line` of the key at `path`, or of the nearest one above it that the file has. */
  readonly locate: (path: KeyPath) => string;
}

const HINTS: Record<string, string> = {
  TAB_AS_INDENT: 'YAML cannot be indented with tabs; use spaces',
  DUPLICATE_KEY: 'this key appears twice',
  MULTIPLE_DOCS: 'the file holds more than one YAML document',
};

const ODD_SPACE = 'this line has a no-break or zero-width space; delete it, or type a plain space';
/** What is most likely wrong with a line that does not parse. */
const LINE_HINTS: readonly [RegExp, string][] = [
  [/^\s*```/, 'remove the ``` lines, which belong to Markdown'],
  [/[\u00a0\u200b\u202f]/, ODD_SPACE],
  [/[[{,] *(?:[\w-]+: *)?\$\{/, 'put "${…}" in quotes inside [ ] or { }'],
];
/** Unquoted text that YAML reads without complaint, but not as it looks. A tool so named would match nothing. */
const VALUE_HINTS: readonly [RegExp, string][] = [
  [/^[“”‘’].*[“”‘’]$/, `curly quotes are not quotes in YAML; use " or '`],
  [/(?:^-?|:)[\u00a0\u200b\u202f]|[\u00a0\u200b\u202f]$/, ODD_SPACE],
];

/** Reads YAML or JSON, in UTF-8 or UTF-16. Errors never quote the file, which may hold secrets. */
export function readDocument(file: string): ConfigDocument {
  const lineCounter = new LineCounter();
  const source = decode(readBytes(file), file).replace(/\r\n?/g, '\n');
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true });
  const at = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const line = source.split('\n')[lineCounter.linePos(problem.pos[0]).line - 1] ?? '';
    const hint = LINE_HINTS.find(([pattern]) => pattern.test(line))?.[1];
    throw new ConfigError(
      `${at(problem.pos[0])}: ${HINTS[problem.code] ?? hint ?? `not valid YAML (${problem.code.toLowerCase().replaceAll('_', ' ')})`}`,
    );
  }
  visit(document, {
    Alias(_key, alias) {
      if (!alias.resolve(document))
        throw new ConfigError(`${at(alias.range?.[0])}: a value that starts with * must be in quotes`);
    },
    Scalar(_key, scalar, ancestors) {
      // Our own keys read numbers from text, so `3.10` in a command's arguments need not become 3.1.
      const isOurs = !ancestors.some((node) => isPair(node) && isScalar(node.key) && node.key.value === 'config');
      if (typeof scalar.value === 'number' && isOurs && scalar.source) scalar.value = scalar.source;
      if (typeof scalar.value !== 'string' || scalar.type !== 'PLAIN') return;
      const hint = VALUE_HINTS.find(([pattern]) => pattern.test(String(scalar.value)))?.[1];
      if (hint) throw new ConfigError(`${at(scalar.range?.[0])}: ${hint}`);
    },
  });
  return { value: toValue(() => document.toJS(), file), locate: (path) => at(offsetOf(document.contents, path)) };
}

function toValue(convert: () => unknown, file: string): unknown {
  try {
    return JSON.parse(JSON.stringify(convert() ?? null));
  } catch {
    throw new ConfigError(`${file}: its aliases refer to themselves, or expand too far`);
  }
}

function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new ConfigError(`${file}: cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}

function decode(bytes: Buffer, file: string): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0))
    return new TextDecoder('utf-16le').decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder('utf-16be').decode(bytes);
  if (!isUtf8(bytes)) throw new ConfigError(`${file}: is neither UTF-8 nor UTF-16; save it as UTF-8`);
  return new TextDecoder().decode(bytes);
}

function offsetOf(node: unknown, [key, ...rest]: KeyPath): number | undefined {
  if (isMap(node)) {
    // Routing's keys may be spelled with dots.
    const spellings = [String(key), String(key).replace('/', '.')];
    const pair = node.items.find((item) => isScalar(item.key) && spellings.includes(String(item.key.value)));
    return pair && (offsetOf(pair.value, rest) ?? startOf(pair.key));
  }
  const item = isSeq(node) && typeof key === 'number' ? node.items[key] : undefined;
  return item === undefined ? undefined : (offsetOf(item, rest) ?? startOf(item));
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}
