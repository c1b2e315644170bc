import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { scratch } from '../support/cli.js';

it(
  'tells the story from audit to enforcement, and ends with the path of the report',
  { timeout: 120_000 },
  async () => {
    const env = { ...process.env, TMPDIR: scratch() };
    const { stdout } = await promisify(execFile)(process.execPath, ['examples/demo/run.mjs'], { env });
    const story = [
      /Redacted +pii-redactor .*\n.*\[EMAIL\], card \[CARD\]/,
      /Shadow mutation +ip-masker .*\n.*10\.20\.30\.40/,
      /Failed open +link-reputation .*timeout/,
      /deploy\.env was written/,
      /validate link-reputation │█/,
      /NOT READY +read-only/,
      /REVIEW CHANGES +ip-masker/,
      /\nREADY +secret-scanner/,
      /Reloaded: .*secret-scanner \(active\)/,
      /Blocked +secret-scanner .*\n.*-32602.*\n.*release\.env was never written/,
    ];
    expect(stdout).toMatch(new RegExp(story.map(({ source }) => source).join('[^]*')));
    const page = readFileSync(/Open the report: (.+)\n$/.exec(stdout)[1], 'utf8');
    expect(page).toContain('1 of 3 interceptors is ready to enforce');
    expect(stdout + page).not.toMatch(/ghp_[\da-f]{36}|desk@example/);
  },
);
