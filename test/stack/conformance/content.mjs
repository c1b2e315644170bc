// The fixed resources, prompts and simple tools that the conformance suite asks for by name.
import { completable, ResourceTemplate } from '@modelcontextprotocol/server';
import { z } from 'zod';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==';
const image = { type: 'image', data: PNG, mimeType: 'image/png' };
const text = (value) => ({ type: 'text', text: value });
const embedded = (uri, mimeType, value) => ({ type: 'resource', resource: { uri, mimeType, text: value } });

export const say = (value) => ({ content: [text(value)] });
export const userMessages = (...blocks) => ({
  messages: blocks.map((block) => ({ role: 'user', content: typeof block === 'string' ? text(block) : block })),
});

/** Registers a tool whose handler gets `(call, args, http)`. */
export function addTool(server, name, handler, inputSchema = z.object({})) {
  server.registerTool(name, { description: name.replaceAll('_', ' '), inputSchema }, (args, { mcpReq, http }) =>
    handler(mcpReq, args, http),
  );
}

const FIXED_TOOLS = {
  test_simple_text: [text('This is a simple text response for testing.')],
  test_image_content: [image],
  test_audio_content: [{ type: 'audio', data: WAV, mimeType: 'audio/wav' }],
  test_embedded_resource: [embedded('test://embedded-resource', 'text/plain', 'An embedded resource.')],
  test_multiple_content_types: [
    text('Three kinds of content:'),
    image,
    embedded('test://mixed-content-resource', 'application/json', '{"value":123}'),
  ],
};

function addResources(server) {
  const fixed = (name, mimeType, body) =>
    server.registerResource(name, `test://${name}`, { description: name, mimeType }, (uri) => ({
      contents: [{ uri: uri.href, mimeType, ...body }],
    }));
  fixed('static-text', 'text/plain', { text: 'This is the content of the static text resource.' });
  fixed('static-binary', 'image/png', { blob: PNG });
  fixed('watched-resource', 'text/plain', { text: 'Watch this.' });
  server.registerResource(
    'template',
    new ResourceTemplate('test://template/{id}/data', { list: undefined }),
    { description: 'Repeats its id', mimeType: 'application/json' },
    (uri, { id }) => ({ contents: [{ uri: uri.href, mimeType: 'application/json', text: JSON.stringify({ id }) }] }),
  );
}

function addPrompts(server) {
  const prompt = (name, shape, build) =>
    server.registerPrompt(name, { description: name, ...(shape && { argsSchema: z.object(shape) }) }, build);
  prompt('test_simple_prompt', undefined, () => userMessages('This is a simple prompt for testing.'));
  prompt('test_prompt_with_image', undefined, () => userMessages(image, 'Describe the image.'));
  prompt(
    'test_prompt_with_arguments',
    { arg1: completable(z.string(), (start) => [`${start}ing`]), arg2: z.string() },
    ({ arg1, arg2 }) => userMessages(`Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`),
  );
  prompt('test_prompt_with_embedded_resource', { resourceUri: z.string() }, ({ resourceUri }) =>
    userMessages(embedded(resourceUri, 'text/plain', 'An embedded resource.'), 'Summarise the resource.'),
  );
}

export function addContent(server) {
  for (const [name, content] of Object.entries(FIXED_TOOLS)) addTool(server, name, () => ({ content }));
  addTool(server, 'test_error_handling', () => {
    throw new Error('This tool always fails');
  });
  addResources(server);
  addPrompts(server);
}
