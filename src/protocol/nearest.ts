/** The candidate that `word` is most likely a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = word.slice(0, 64).toLowerCase();
  const scored = candidates.map((candidate) => {
    const known = candidate.toLowerCase();
    const overlaps = typed.length > 2 && known.length > 2 && (typed.includes(known) || known.includes(typed));
    return { candidate, score: editDistance(typed, known) / (overlaps ? 4 : 1) };
  });
  return scored.sort((a, b) => a.score - b.score)[0]?.candidate;
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(
        (above[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (above[j - 1] ?? 0) + Number(a[i - 1] !== b[j - 1]),
      );
    }
    above = row;
  }
  return above[b.length] ?? 0;
}
