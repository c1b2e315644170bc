// Tools with more to them than one answer: notifications, cancellation, resumption and mirrored headers.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fromJsonSchema } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { addTool, say } from './content.mjs';

/** The state of each `wait_for_cancel` call by its label, across all connections. */
const waits = new Map();
const labelled = z.object({ label: z.string() });
const mirrored = fromJsonSchema({
  type: 'object',
  properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
  required: ['region'],
});

const CONTACT = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { address: { $anchor: 'addressDef', type: 'object', properties: { city: { type: 'string' } } } },
  properties: {
    address: { $ref: '#/$defs/address' },
    contactMethod: { enum: ['phone', 'email'] },
    phone: {},
    email: {},
  },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
};
const contact = fromJsonSchema(CONTACT);

/** Ends its event stream before it answers, so that the client has to resume it. */
async function answerAfterBreak(_call, { text }, http) {
  await sleep(20);
  http?.closeSSE?.();
  await sleep(100);
  return say(text ?? 'Resumed');
}

async function logThrice(call) {
  for (const message of ['Tool execution started', 'Tool processing data', 'Tool execution completed']) {
    await call.log('info', message);
    await sleep(50);
  }
  return say('Logged');
}

async function reportProgress(call) {
  const progressToken = call._meta?.progressToken;
  for (const progress of [0, 50, 100]) {
    if (progressToken !== undefined) {
      await call.notify({ method: 'notifications/progress', params: { progressToken, progress, total: 100 } });
    }
    await sleep(50);
  }
  return say('Done');
}

async function waitForCancel({ signal }, { label }) {
  waits.set(label, 'waiting');
  if (!signal.aborted) await once(signal, 'abort');
  waits.set(label, 'cancelled');
  return say('Cancelled');
}

/** `notify` reaches whoever has subscribed, which depends on the transport and the revision. */
export function addLiveTools(server, notify) {
  const trigger = (send) => async () => {
    await send();
    return say('Sent');
  };
  addTool(server, 'test_tool_with_logging', logThrice);
  addTool(server, 'test_logging_tool', logThrice);
  addTool(server, 'test_tool_with_progress', reportProgress);
  addTool(server, 'test_trigger_tool_change', trigger(notify.toolsChanged));
  addTool(server, 'test_trigger_prompt_change', trigger(notify.promptsChanged));
  addTool(
    server,
    'touch_watched_resource',
    trigger(() => notify.resourceUpdated('test://watched-resource')),
  );
  addTool(server, 'wait_for_cancel', waitForCancel, labelled);
  addTool(server, 'wait_state', (_call, { label }) => say(waits.get(label) ?? 'unknown'), labelled);
  addTool(server, 'test_reconnection', answerAfterBreak, z.object({ text: z.string().optional() }));
  addTool(server, 'json_schema_2020_12_tool', () => say('Valid'), contact);
  addTool(server, 'echo_region', (_call, { region }) => say(region), mirrored);
}
