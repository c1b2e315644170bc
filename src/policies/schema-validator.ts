import type { ErrorObject } from 'ajv';
import { BoundedMap } from '../protocol/bounded-map.js';
import { ConfigError, InterceptorFailure } from '../protocol/errors.js';
import { onBothPhases } from '../protocol/hooks.js';
import { defineValidator, type Interceptor, type Phase, type ValidationResult } from '../protocol/interceptor.js';
import { isArray, member, stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { findingPath, MAX_FINDINGS, VALID, verdict } from './findings.js';
import { defineOptions, objectOf } from './options.js';
import { ToolSchema, type SchemaSettings } from './tool-schema.js';

const SIDES = ['inputSchema', 'outputSchema'] as const;
type Side = (typeof SIDES)[number];
type Tool = Partial<Record<Side, ToolSchema | 'oversized'>>;

interface Config {
  schemas?: Record<string, Partial<Record<Side, object>>>;
  unknownTools?: 'allow' | 'warn' | 'deny';
  formats?: boolean;
  budgetMs?: number;
}

const SCHEMA = objectOf({
  schemas: {
    type: 'object',
    additionalProperties: objectOf({ inputSchema: { type: 'object' }, outputSchema: { type: 'object' } }),
    description: 'Schemas by tool name. They win over those learned from tools/list.',
  },
  unknownTools: {
    type: 'string',
    enum: ['allow', 'warn', 'deny'],
    description: 'For a tool with no known schema. Default: warn.',
  },
  formats: { type: 'boolean', description: 'Enforce the format keyword. Default: false.' },
  budgetMs: { type: 'integer', minimum: 1, description: 'How long one check may take. Default: 250.' },
});

const MAX_TOOLS = 8192;
const MAX_SCHEMA_LENGTH = 128 * 1024;
const MAX_NAME_LENGTH = 1024;

/** The schemas that one config knows: its own, and those that it has seen listed. */
class Catalogue {
  private readonly configured = new Map<string, Tool>();
  private readonly learned = new BoundedMap<string, Tool>(MAX_TOOLS, () => this.forgotten++);
  private readonly byText = new BoundedMap<string, ToolSchema>(MAX_TOOLS / 8);
  private readonly settings: SchemaSettings;
  readonly unknownTools: Config['unknownTools'];
  forgotten = 0;

  constructor({ schemas = {}, unknownTools = 'warn', formats = false, budgetMs = 250 }: Config) {
    this.settings = { formats, budgetMs };
    this.unknownTools = unknownTools;
    for (const [name, sides] of Object.entries(schemas)) {
      const tool = this.read(sides, Infinity);
      for (const side of SIDES) {
        try {
          if (tool[side] instanceof ToolSchema) tool[side].compile();
        } catch {
          throw new ConfigError('is not a JSON Schema that can be compiled', ['schemas', name, side]);
        }
      }
      this.configured.set(name, tool);
    }
  }

  /** A session's own listing wins. A session that has not listed yet goes by the latest listing of any. */
  learn(listed: unknown, session = ''): void {
    for (const entry of isArray(listed) ? listed : []) {
      const name = stringMember(entry, 'name');
      if (name === undefined || name.length > MAX_NAME_LENGTH) continue;
      const tool = this.read(entry, MAX_SCHEMA_LENGTH);
      this.learned.set(`${session}\n${name}`, tool).set(`\n${name}`, tool);
    }
  }

  find(name: string, session = ''): Tool | undefined {
    const learned = this.learned.get(`${session}\n${name}`) ?? this.learned.get(`\n${name}`);
    const configured = this.configured.get(name);
    return configured ? { ...learned, ...configured } : learned;
  }

  private read(entry: unknown, maxLength: number): Tool {
    const tool: Tool = {};
    for (const side of SIDES) {
      const schema = member(entry, side);
      if (schema == null) continue;
      const json = JSON.stringify(schema);
      if (json.length > maxLength) tool[side] = 'oversized';
      else this.byText.set(json, (tool[side] = this.byText.get(json) ?? new ToolSchema(json, this.settings)));
    }
    return tool;
  }
}

/** Checks a call's arguments and its structured result against the tool's schemas. */
export function schemaValidator(): Interceptor {
  const options = defineOptions(SCHEMA, (config: Config) => new Catalogue(config));
  return defineValidator({
    name: 'schema-validator',
    version: VERSION,
    description: "Checks arguments and structured results against each tool's JSON Schemas",
    hooks: [...onBothPhases(['tools/call']), { events: ['tools/list'], phase: 'response' }],
    ...options.declaration,
    handler({ event, phase, payload, config, context }) {
      const catalogue = options.of(config);
      if (event === 'tools/list') {
        catalogue.learn(member(payload, 'tools'), context?.sessionId);
        return catalogue.forgotten > 0 ? { valid: true, info: { forgotten: catalogue.forgotten } } : VALID;
      }
      const name = phase === 'request' ? stringMember(payload, 'name') : context?.operation?.name;
      const tool = name === undefined ? undefined : catalogue.find(name, context?.sessionId);
      if (phase === 'response') return checkResult(tool?.outputSchema, payload);
      if (tool) return check(tool.inputSchema, member(payload, 'arguments') ?? {}, phase, 'arguments');
      if (catalogue.unknownTools === 'allow') return VALID;
      const finding = { message: 'No schema is known for this tool', path: 'params.name' };
      return catalogue.unknownTools === 'deny'
        ? verdict([finding])
        : { valid: true, messages: [{ ...finding, severity: 'warn' }] };
    },
  });
}

function checkResult(schema: Tool[Side], result: unknown): ValidationResult {
  if (!schema || member(result, 'isError') === true) return VALID;
  const structured = member(result, 'structuredContent');
  if (structured !== undefined) return check(schema, structured, 'response', 'structuredContent');
  const isInterim = (member(result, 'resultType') ?? 'complete') !== 'complete' || member(result, 'task') !== undefined;
  if (isInterim || member(result, 'error') !== undefined) return VALID;
  return verdict([{ message: 'Schema rule required: the tool has an outputSchema', path: 'result.structuredContent' }]);
}

function check(schema: Tool[Side], value: unknown, phase: Phase, root: string): ValidationResult {
  if (schema === 'oversized') throw new InterceptorFailure('error', "a tool's schema is too large to compile");
  const errors = schema?.errorsIn(value) ?? [];
  return verdict(
    errors.slice(0, MAX_FINDINGS).map((error) => ({
      message: `Schema rule ${error.keyword}: ${(error.message ?? 'does not match').slice(0, 200)}`,
      path: findingPath(phase, [root, ...keysOf(error)]),
    })),
  );
}

function keysOf({ instancePath, params }: ErrorObject): (string | number)[] {
  const keys = instancePath.split('/').slice(1);
  const own: unknown = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty;
  return [
    ...keys.map((key) => (/^\d{1,6}$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~'))),
    ...(typeof own === 'string' ? [own] : []),
  ];
}
