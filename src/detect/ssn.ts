import { matchAt } from './match.js';
import type { NumberReader } from './number-reader.js';

const SSN = /(?!000|666)\d{3}([ .\u2010-\u2013-]?)(?!00)\d\d\1(?!0000)\d{4}/y;

export const readSsn: NumberReader = (text, start, site) => {
  const [written, separator = ''] = matchAt(SSN, text, start) ?? [];
  if (!written || !site.endsCleanly(start + written.length)) return undefined;
  const { label, adjacent, weak } = site.context();
  // Areas from 900 up are never issued as SSNs; under that name they are taxpayer numbers.
  const speaksForItself = /[^ .]/.test(separator) && !written.startsWith('9');
  const named = label === 'ssn' && (!weak || (adjacent && !written.startsWith('9')) || separator !== '');
  return named || (speaksForItself && label !== 'other') ? start + written.length : undefined;
};
