// The scratch folder of one run: files for the server, and the proxy's config and key.
import { generateKeyPairSync } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const FILES = {
  'roadmap.md': 'Ship the importer. Retire the old queue.\n',
  'customer.txt': 'Account 17: desk@example.test, card 4111 1111 1111 1111\n',
  'hosts.txt': 'The build host is 10.20.30.40\n',
};

export function createWorkspace() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'sightline-demo-')));
  const files = join(folder, 'files');
  mkdirSync(files);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(files, name), text);
  for (const name of ['sightline.yaml', 'link-reputation.mjs'])
    copyFileSync(new URL(name, import.meta.url), join(folder, name));
  const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  writeFileSync(join(folder, 'audit.pem'), key, { mode: 0o600 });
  return { folder, files, config: join(folder, 'sightline.yaml'), audit: join(folder, 'audit') };
}
