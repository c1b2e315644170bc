// Tools that ask the client for something: by a request of their own (legacy), or by an interim result.
import { randomBytes } from 'node:crypto';
import {
  acceptedContent,
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  inputRequired,
  inputResponse,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { addTool, say, userMessages } from './content.mjs';

export const requestState = createRequestStateCodec({ key: randomBytes(32) });

const form = (message, properties, required = []) => ({
  message,
  requestedSchema: { type: 'object', properties, required },
});
const ask = (field, type = 'string') => inputRequired.elicit(form(`Your ${field}?`, { [field]: { type } }, [field]));
const sampling = (prompt) => ({ ...userMessages(prompt), maxTokens: 100 });
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

const DEFAULTS = {
  name: { type: 'string', default: 'John Doe' },
  age: { type: 'integer', default: 30 },
  score: { type: 'number', default: 95.5 },
  status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
  verified: { type: 'boolean', default: true },
};
const OPTIONS = ['option1', 'option2', 'option3'];
const ENUMS = {
  untitledSingle: { type: 'string', enum: OPTIONS },
  titledSingle: { type: 'string', oneOf: titled('value1', 'value2', 'value3') },
  legacyEnum: { type: 'string', enum: ['opt1', 'opt2', 'opt3'], enumNames: ['One', 'Two', 'Three'] },
  untitledMulti: { type: 'array', items: { type: 'string', enum: OPTIONS } },
  titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2', 'value3') } },
};

function addServerRequests(server) {
  const elicit = async (call, params) =>
    say(`User response: ${JSON.stringify(await call.send({ method: 'elicitation/create', params }))}`);
  const account = { username: { type: 'string' }, email: { type: 'string' } };
  addTool(
    server,
    'test_sampling',
    async (call, { prompt }) => {
      const { content } = await call.send({ method: 'sampling/createMessage', params: sampling(prompt) });
      return say(`LLM response: ${content.text}`);
    },
    z.object({ prompt: z.string() }),
  );
  addTool(
    server,
    'test_elicitation',
    (call, { message }) => elicit(call, form(message, account, Object.keys(account))),
    z.object({ message: z.string() }),
  );
  addTool(server, 'test_elicitation_sep1034_defaults', (call) => elicit(call, form('Review these', DEFAULTS)));
  addTool(server, 'test_elicitation_sep1330_enums', (call) => elicit(call, form('Choose', ENUMS)));
}

/** A handler that asks until every request has an answer, then repeats the answers. */
const gather =
  (inputRequests, { stateful = false } = {}) =>
  async (call) => {
    const keys = Object.keys(inputRequests);
    const answered = keys.every((key) => inputResponse(call.inputResponses, key).kind !== 'missing');
    if (!answered || (stateful && !call.requestState())) {
      return inputRequired({ inputRequests, ...(stateful && { requestState: await requestState.mint({ keys }) }) });
    }
    return say(`${stateful ? 'state-ok ' : ''}${JSON.stringify(keys.map((key) => call.inputResponses[key]))}`);
  };

async function twoRounds(call) {
  const name = call.requestState()?.name ?? acceptedContent(call.inputResponses, 'step1')?.name;
  const color = acceptedContent(call.inputResponses, 'step2')?.color;
  if (name && color) return say(`${name} likes ${color}`);
  const inputRequests = name ? { step2: ask('color') } : { step1: ask('name') };
  return inputRequired({ inputRequests, requestState: await requestState.mint({ name }) });
}

function addInterimResults(server) {
  const user_name = ask('name');
  const greeting = inputRequired.createMessage(sampling('Say hello'));
  const client_roots = inputRequired.listRoots();
  const confirm = gather({ confirm: ask('ok', 'boolean') }, { stateful: true });
  const handlers = {
    elicitation: gather({ user_name }),
    sampling: gather({ capital_question: inputRequired.createMessage(sampling('What is the capital of France?')) }),
    list_roots: gather({ client_roots }),
    request_state: confirm,
    tampered_state: confirm,
    multiple_inputs: gather({ user_name, greeting, client_roots }, { stateful: true }),
    multi_round: twoRounds,
    capabilities(call) {
      const declared = call.envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? {};
      return gather({ ...(declared.elicitation && { user_name }), ...(declared.sampling && { greeting }) })(call);
    },
  };
  for (const [name, handler] of Object.entries(handlers))
    addTool(server, `test_input_required_result_${name}`, handler);
  addTool(server, 'test_missing_capability', gather({ greeting }));
  addTool(server, 'test_streaming_elicitation', handlers.elicitation);
  server.registerPrompt('test_input_required_result_prompt', { description: 'Asks for context' }, ({ mcpReq }) => {
    const answer = acceptedContent(mcpReq.inputResponses, 'user_context');
    return answer ? userMessages(answer.context) : inputRequired({ inputRequests: { user_context: ask('context') } });
  });
}

export function addInputTools(server) {
  addServerRequests(server);
  addInterimResults(server);
}
