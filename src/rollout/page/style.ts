const LIGHT = `--page: #f6f7f9; --card: #fff; --ink: #1a1f2b; --muted: #5b6474; --rule: #e1e4ea; --well: #f0f2f5;
  --accent: #2f5fd0; --band: #d9e3f9; --red: #bb2532; --amber: #8f5a00; --violet: #7040c4; --green: #17753f;`;

const DARK = `--page: #10131a; --card: #191d27; --ink: #e7eaf0; --muted: #9ba4b5; --rule: #2b3140; --well: #222734;
  --accent: #85a9ff; --band: #28365a; --red: #ff8b92; --amber: #efb857; --violet: #c0a2ff; --green: #63d394;`;

export const STYLE = `
:root { color-scheme: light dark; ${LIGHT} }
@media screen and (prefers-color-scheme: dark) { :root { ${DARK} } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 14px/1.5 Inter, system-ui, -apple-system, 'Segoe UI', sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 36px 24px 48px; }
h1, h2, h3, p, ul, dl, dd, figure { margin: 0; }
h1 { font-size: 28px; line-height: 1.25; letter-spacing: -0.02em; margin: 4px 0 6px; }
h2 { font-size: 18px; letter-spacing: -0.01em; }
h3 { font-size: 17px; }
a { color: inherit; text-decoration-color: var(--rule); text-underline-offset: 3px; }
code { font: 0.92em ui-monospace, 'SF Mono', Menlo, Consolas, 'Liberation Mono', monospace; }
section, footer { margin-top: 36px; }
#verdicts { margin-top: 20px; }
.eyebrow { color: var(--accent); font-weight: 600; }
.note { color: var(--muted); font-size: 13px; font-weight: 400; }
.note b { color: var(--accent); }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; padding: 14px 18px; margin-top: 10px;
  min-width: 0; break-inside: avoid; }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); column-gap: 10px; }
#rate .grid { grid-template-columns: repeat(auto-fit, minmax(min(100%, 300px), 1fr)); }
.detail .grid > :last-child:nth-child(odd) { grid-column: 1 / -1; }
figcaption { font-weight: 600; margin-bottom: 4px; }
figcaption .note { white-space: nowrap; }
.overview td:nth-child(2), .overview th:nth-child(2) { text-align: left; }
.chart svg { display: block; }

.not_ready, .block { --tone: var(--red); }
.not_enough_evidence, .fail, .warning { --tone: var(--amber); }
.review_changes, .change { --tone: var(--violet); }
.ready { --tone: var(--green); }
.plain { --tone: var(--accent); }
.flagged { color: var(--tone); font-weight: 600; }
.warning { border-color: var(--tone); color: var(--tone); }
.badge { display: inline-block; vertical-align: 2px; padding: 1px 10px; border-radius: 99px; font-size: 12px; font-weight: 600;
  letter-spacing: 0; color: var(--tone); border: 1px solid; background: color-mix(in srgb, var(--tone) 9%, transparent); }
h3 .badge { margin-right: 6px; }
h2 .badge { margin-left: 6px; }
.verdict { display: grid; grid-template-columns: minmax(0, 1fr) 340px; gap: 12px 24px; border-left: 4px solid var(--tone); }
.verdict.empty { display: block; }
.verdict ul { margin: 8px 0; padding-left: 18px; }
.verdict dl { display: grid; grid-template-columns: 1fr 1.15fr; gap: 6px 12px; align-content: start; padding-left: 24px;
  border-left: 1px solid var(--rule); }
dt, small { color: var(--muted); font-size: 12px; font-weight: 400; }
dd { font-size: 19px; font-weight: 600; line-height: 1.25; }
small { display: block; min-height: 15px; }
.line, .tag { background: var(--well); border-radius: 4px; padding: 2px 6px; white-space: nowrap; }
.line { user-select: all; font-weight: 600; }
.tag { color: var(--muted); font-size: 12px; margin-right: 2px; }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th { color: var(--muted); font-size: 12px; font-weight: 600; }
th, td { padding: 5px 0 5px 16px; text-align: right; white-space: nowrap; vertical-align: baseline; }
td { border-top: 1px solid var(--rule); }
th:first-child, td:first-child { width: 100%; padding-left: 0; text-align: left; white-space: normal; }
.card:has(table) { overflow-x: auto; }
.detail { border-top: 1px solid var(--rule); padding-top: 24px; }
.unseen { margin-top: 6px; }
summary { cursor: pointer; }
summary b { margin: 0 6px; }
.finding { margin-top: 6px; }
.waterfall { margin: 12px 0 8px; font-size: 12px; }
.waterfall > div { display: grid; grid-template-columns: 22% 1fr 62px 24%; gap: 10px; align-items: center; min-height: 20px; }
.waterfall .step .label { padding-left: 14px; }
.waterfall .time { white-space: nowrap; text-align: right; font-variant-numeric: tabular-nums; }
.waterfall .outcome { color: var(--tone); }
.waterfall .plain .outcome { color: var(--muted); }
.track { position: relative; height: 12px; background: var(--well); border-radius: 2px; }
.track i { position: absolute; height: 100%; min-width: 4px; border-radius: 2px; background: var(--tone); }
.chain .track i { top: 4px; height: 4px; }
.upstream.plain { --tone: var(--muted); }
.background .track i { background: var(--card); border: 1.5px solid var(--tone); min-width: 6px; }

@media screen and (max-width: 760px) {
  main { padding: 20px 12px; }
  .verdict { grid-template-columns: minmax(0, 1fr); }
  .verdict dl { padding: 0; border: 0; }
  td:first-child { min-width: 120px; }
}
@page { margin: 14mm; }
@media print {
  :root { color-scheme: light; --page: #fff; print-color-adjust: exact; }
  main { max-width: none; padding: 0; zoom: 0.72; }
  h2, h2 + .note, .unseen { break-after: avoid; }
  .overview { break-inside: auto; }
  tr, #latency, #enforced { break-inside: avoid; }
  details::details-content { content-visibility: visible; }
  summary { list-style: none; }
}
`;
