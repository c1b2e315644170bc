import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { VERSION } from '../../protocol/version.js';
import type { Report } from '../report-types.js';
import * as say from '../wording.js';
import { latencySection, rateSection } from './chart-sections.js';
import { drawCharts } from './charts.js';
import { detailSections } from './detail-sections.js';
import { html, trusted } from './markup.js';
import { STYLE } from './style.js';
import { enforcedSection, verdictSection } from './verdict-sections.js';

/** The report as one file. Its security policy forbids every request, and any script but the ones put here. */
export function renderPage(report: Report): string {
  const charts = [rateSection(report), latencySection(report)];
  const scripts = charts.some(Boolean) ? chartScripts() : [];
  const hashes = scripts.map((script) => `'sha256-${createHash('sha256').update(script).digest('base64')}'`);
  const policy = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src ${hashes.join(' ') || "'none'"}`;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <link rel="icon" href="data:," />
        <title>Sightline: ${say.headline(report)}</title>
        ${trusted(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <main>
          <header>
            <p class="eyebrow">Sightline rollout report</p>
            <h1>${say.headline(report)}</h1>
            <p class="note">${say.period(report)} · ${say.limits(report)}</p>
          </header>
          ${verdictSection(report)} ${charts} ${enforcedSection(report)} ${detailSections(report)}
          <footer class="note">
            A call counts once, however many times an interceptor ran on it. Intervals are Wilson score intervals at
            95%. They assume that calls are independent and that future traffic is like this traffic. Made by Sightline
            ${VERSION}.
          </footer>
        </main>
        ${scripts.map((script) => trusted(`<script>${script}</script>`))}
      </body>
    </html>`.markup;
}

function chartScripts(): string[] {
  return [
    browserBundle('d3', 'd3.min.js'),
    browserBundle('@observablehq/plot', 'plot.umd.min.js'),
    `(${drawCharts.toString()})(Plot, document.querySelectorAll('[data-chart]'));`,
  ].map((script) => script.replace(/\r\n?/g, '\n').replace(/<(?=\/script|!--)/gi, '\\x3C'));
}

/** Neither package exports its bundle under a condition that Node knows, so it is found from the main file. */
function browserBundle(name: string, file: string): string {
  const packageRoot = dirname(dirname(createRequire(import.meta.url).resolve(name)));
  return readFileSync(join(packageRoot, 'dist', file), 'utf8');
}
