/** Whether `text` matches `pattern`, in which `*` stands for any run of characters. Never backtracks. */
export function matchesGlob(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return pattern === text;
  const parts = pattern.split('*');
  const head = parts.shift() ?? '';
  const tail = parts.pop() ?? '';
  if (!text.startsWith(head) || !text.endsWith(tail)) return false;
  let position = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return position <= text.length - tail.length;
}
