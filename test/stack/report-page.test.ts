import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { call, START, step, stream, times, week } from '../rollout/events.mjs';

const folder = mkdtempSync(join(tmpdir(), 'sightline-page-'));
let browser;

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
});

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true, force: true });
});

/** Makes the page with the built command, and opens it. `problems` collects console messages, errors and requests. */
async function open(events, options = {}) {
  const [log, file] = [join(folder, 'events.jsonl'), join(folder, 'report.html')];
  writeFileSync(log, events.map(stream()).join(''));
  execFileSync(process.execPath, ['dist/cli/main.js', 'report', '--file', log, '--html', file, '--max-p99', '1s']);
  const url = pathToFileURL(file).href;
  const page = await browser.newPage(options);
  const problems = [];
  page.on('console', (message) => problems.push(message.text()));
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('request', (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  return { page, problems };
}

const traffic = (calls, options = {}) => [...week(calls, options)].flat();
const overflows = (page) => page.evaluate('document.documentElement.scrollWidth > innerWidth');
const background = (page) => page.evaluate('getComputedStyle(document.body).backgroundColor');

it('shows the verdicts first, and draws every chart, with no error and no request', async () => {
  const { page, problems } = await open(traffic(3000));
  expect(await page.locator('section').first().locator('h3').allInnerTexts()).toEqual([
    expect.stringMatching(/Not ready\s+path-guard/),
    expect.stringMatching(/Review changes\s+pii-redactor/),
    expect.stringMatching(/Ready\s+secret-scanner/),
  ]);
  expect(await page.locator('#rate .chart > svg').count()).toBe(3);
  expect(await page.locator('#rate .chart > svg').first().locator('circle').count()).toBeGreaterThan(20);
  expect(await page.locator('#latency svg').textContent()).toContain('rate-limit, enforced');
  expect(await page.locator('#detail-1').innerText()).toContain('/content/*/text');
  expect((await page.locator('#detail-0 .upstream i').first().boundingBox()).width).toBeGreaterThan(20);
  expect(problems).toEqual([]);
});

it('shows markup from traffic as text', async () => {
  const markup = `"'><b id=x>b</b></script><!--`;
  const detail = {
    version: markup,
    findings: [{ severity: 'error', message: markup, path: markup }],
    patch: [{ op: 'add', path: markup, value: markup }],
  };
  const { page, problems } = await open([
    ...call({ service: markup, method: 'tools/list', tools: [`${markup}2`] }),
    ...call({
      service: markup,
      tool: markup,
      caller: markup,
      request: [step(markup, 'deny', detail), step(`${markup}3`, 'pass', { mode: 'active' })],
    }),
  ]);
  expect(await page.locator('#x').count()).toBe(0);
  expect(await page.getByRole('cell', { name: markup, exact: true }).count()).toBe(2);
  expect(await page.locator('#latency svg').textContent()).toContain(markup);
  expect(problems).toEqual([]);
});

it('does not draw one stray blocked call as a rate of 100%', async () => {
  const steady = times(360, (index) => call({ time: START + index * 1000, request: [step('guard')] }));
  const { page } = await open([...steady, ...call({ time: START + 360_000, request: [step('guard', 'deny')] })]);
  expect((await page.locator('#rate circle title').allTextContents()).at(-1)).toContain('1 of 61 calls');
});

it('says that an empty log is not enough evidence', async () => {
  const { page, problems } = await open([]);
  expect(await page.locator('h1').innerText()).toBe('Not enough evidence');
  expect(problems).toEqual([]);
});

it('stays within the window with many services, tools and callers, and very long names', async () => {
  const events = [
    ...traffic(5000, { names: 5000 }),
    ...times(20, (index) => traffic(50, { service: `service-${index}` })),
    ...call({ tool: 'w'.repeat(250), request: [step('W'.repeat(250), 'deny')] }),
  ];
  for (const width of [1200, 390]) {
    const { page, problems } = await open(events, { viewport: { width, height: 800 } });
    expect(await page.locator('.overview tbody tr').count()).toBe(64);
    expect(await overflows(page)).toBe(false);
    expect(problems).toEqual([]);
  }
});

it('follows dark mode, and prints on white with every example open', async () => {
  const { page } = await open(traffic(500), { colorScheme: 'dark' });
  const lastWaterfallShows = () =>
    page.evaluate(`[...document.querySelectorAll('.waterfall')].at(-1).checkVisibility()`);
  expect([await background(page), await lastWaterfallShows()]).toEqual(['rgb(16, 19, 26)', false]);
  await page.emulateMedia({ media: 'print' });
  expect([await background(page), await lastWaterfallShows()]).toEqual(['rgb(255, 255, 255)', true]);
});

it('keeps its verdicts and tables where scripts are off', async () => {
  const { page } = await open(traffic(500), { javaScriptEnabled: false });
  expect(await page.locator('main').innerText()).toMatch(/Ready\s+secret-scanner[^]*needs JavaScript[^]*tool_0/);
});
