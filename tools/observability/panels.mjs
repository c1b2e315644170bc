// The few kinds of panel, and the frame that the dashboards share.
import * as bargauge from '@grafana/grafana-foundation-sdk/bargauge';
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';
import { KEY } from '../../dist/telemetry/catalogue.js';
import { label } from './promql.mjs';

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const JAEGER = 'http://127.0.0.1:16686';

/** `legend` names labels by their short names in braces, such as `{interceptor}`. */
export function query(expression, legend) {
  const legendFormat = legend.replace(/\{(\w+)\}/g, (_, name) => `{{${label(name)}}}`);
  return new DataqueryBuilder().datasource(DATASOURCE).expr(expression).legendFormat(legendFormat);
}

/** A Jaeger search for the clicked series, which must keep its `job` and interceptor labels. */
export function traceLink(title, { tags = {}, minDuration } = {}) {
  const name = `\${__field.labels.${label('interceptor')}}`;
  const [before, after] = JSON.stringify({ [KEY.interceptor]: '@', ...tags }).split('@');
  const url =
    '${jaeger:raw}/search?service=${__field.labels.job}&lookback=custom&start=${__from}000&end=${__to}000' +
    `&tags=${encodeURIComponent(before)}${name}${encodeURIComponent(after)}` +
    (minDuration ? `&minDuration=${minDuration}` : '');
  return new grafana.DashboardLinkBuilder(title).url(url).targetBlank(true);
}

function describe(panel, { title, description, unit, links = [], width = 12 }, queries) {
  const targets = queries.map((each, index) => each.refId(String.fromCharCode(65 + index)));
  panel.title(title).description(description).unit(unit).min(0).datasource(DATASOURCE).targets(targets);
  return (links.length > 0 ? panel.dataLinks(links) : panel).span(width).height(9);
}

export function graph(options, ...queries) {
  const legend = new common.VizLegendOptionsBuilder().showLegend(true).displayMode('list').placement('bottom');
  const tooltip = new common.VizTooltipOptionsBuilder().mode('multi').sort('desc');
  const panel = new timeseries.PanelBuilder().legend(legend).tooltip(tooltip).fillOpacity(8).showPoints('never');
  const ranges = queries.map((each) => each.range());
  return describe(panel, options, ranges);
}

/** One bar for each series, coloured from `alarm` upwards. */
export function bars({ alarm, ...options }, ...queries) {
  const steps = [{ value: null, color: 'blue' }, ...(alarm === undefined ? [] : [{ value: alarm, color: 'red' }])];
  const panel = new bargauge.PanelBuilder()
    .orientation('horizontal')
    .displayMode('basic')
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']).values(false))
    .thresholds(new grafana.ThresholdsConfigBuilder().mode('absolute').steps(steps))
    .colorScheme(new grafana.FieldColorBuilder().mode('thresholds'));
  const instants = queries.map((each) => each.instant());
  return describe(panel, options, instants);
}

function filter(name, title, values) {
  return new grafana.QueryVariableBuilder(name)
    .label(title)
    .datasource(DATASOURCE)
    .query(values)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .allValue('.+')
    .current({ text: 'All', value: '$__all' });
}

export function dashboard({ name, title, description }, panels) {
  const everyInterceptor = 'sightline_interceptor_fail_opens_total';
  const others = new grafana.DashboardLinkBuilder('Sightline').type('dashboards').tags(['sightline']);
  const builder = new grafana.DashboardBuilder(`Sightline / ${title}`)
    .uid(`sightline-${name}`)
    .description(description)
    .tags(['sightline'])
    .time({ from: 'now-30m', to: 'now' })
    .refresh('10s')
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(others.includeVars(true).keepTime(true))
    .withVariable(new grafana.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'))
    .withVariable(filter('service', 'Service', `label_values(${everyInterceptor}, job)`))
    .withVariable(
      filter(
        'interceptor',
        'Interceptor',
        `label_values(${everyInterceptor}{job=~"$service"}, ${label('interceptor')})`,
      ),
    )
    .withVariable(
      new grafana.TextBoxVariableBuilder('jaeger')
        .label('Jaeger')
        .defaultValue(JAEGER)
        .current({ text: JAEGER, value: JAEGER }),
    );
  panels.forEach((panel, index) => builder.withPanel(panel.id(index + 1)));
  const built = builder.build();
  // The builder's default would hide the links to the other dashboards in a menu.
  delete built.links[0].placement;
  return built;
}
