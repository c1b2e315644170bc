// Numbers and traffic text, as people read them.

/** Controls, line separators, and the invisible characters that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** `text` with every character that could steer a terminal or a reader written as an escape, and cut to `max`. */
export function printable(text: string, max = 200): string {
  const shown = [...text.slice(0, 2 * max + 2).replace(UNPRINTABLE, escapeCharacter)];
  return shown.length > max ? `${shown.slice(0, max - 1).join('')}…` : shown.join('');
}

/** JSON that is safe to show in a terminal: `JSON.stringify` alone lets C1 controls and reordering marks through. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(UNPRINTABLE, (found) =>
    found === '\n' ? found : escapeCharacter(found),
  );
}

function escapeCharacter(character: string): string {
  return character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

/** Takes more digits where fewer would make `fraction` look like all, or like a `limit` that it is not. */
export function formatPercent(fraction: number, limit = 1): string {
  const at = (value: number, digits: number): string =>
    `${(value * 100).toLocaleString('en-US', { maximumSignificantDigits: digits })}%`;
  let digits = fraction < 0.01 ? 2 : 3;
  while (digits < 9 && [limit, 1].some((edge) => fraction !== edge && at(fraction, digits) === at(edge, digits)))
    digits++;
  return at(fraction, digits);
}

/** A limit that the user set, with all its digits. */
export function formatLimit(fraction: number): string {
  return `${(fraction * 100).toLocaleString('en-US', { maximumSignificantDigits: 9 })}%`;
}

export function formatDuration(milliseconds: number): string {
  const [value, unit] = milliseconds >= 999.5 ? [milliseconds / 1000, 's'] : [milliseconds, 'ms'];
  return `${value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : value >= 0.0995 || value === 0 ? 2 : 3)} ${unit}`;
}

export function formatTime(iso: string): string {
  return `${printable(iso, 30).slice(0, 19).replace('T', ' ')} UTC`;
}

/** The first few names, and how many more there are. */
export function formatList(names: readonly string[], max: number): string {
  const shown = names.slice(0, max).map((name) => printable(name, 60));
  return shown.join(', ') + (names.length > max ? ` and ${formatCount(names.length - max)} more` : '');
}

/** Lines with aligned columns: the first `textColumns` to the left, the rest to the right. */
export function formatTable(rows: readonly (readonly string[])[], textColumns = 1): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell[column < textColumns ? 'padEnd' : 'padStart'](widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
