import { matchesGlob } from '../protocol/glob.js';
import type { Principal } from '../protocol/interceptor.js';
import { compileCondition, CONDITION_SCHEMA, type ConditionConfig } from './argument-conditions.js';
import { defineOptions, listOf, objectOf, TEXT, type Options, type OptionSchema } from './options.js';

type Effect = 'allow' | 'deny';

interface Config {
  allow?: string[];
  deny?: string[];
  rules?: {
    effect: Effect;
    name?: string;
    tools?: string[];
    principals?: string[];
    arguments?: Record<string, ConditionConfig>;
    message?: string;
  }[];
  default?: Effect;
}

export interface ToolRule {
  name: string;
  effect: Effect;
  message?: string;
  covers(tool: string, principal: Principal | undefined): boolean;
  conditions: { argument: string; holds: (args: unknown) => boolean }[];
}

const EFFECT: OptionSchema = { type: 'string', enum: ['allow', 'deny'] };
const GLOBS: OptionSchema = { ...listOf(TEXT), minItems: 1 };
const RULE = objectOf(
  {
    effect: EFFECT,
    name: TEXT,
    tools: GLOBS,
    principals: GLOBS,
    arguments: { type: 'object', additionalProperties: CONDITION_SCHEMA },
    message: TEXT,
  },
  ['effect'],
);
const SCHEMA = objectOf({
  deny: listOf(TEXT, 'Tools that nobody may call. Checked first.'),
  rules: listOf(RULE, 'Checked next, in order. The first that fits decides.'),
  allow: listOf(TEXT, 'Tools that anybody may call. Checked last.'),
  default: {
    ...EFFECT,
    description: 'For calls that nothing fits: deny if anything is allowed by name or rule, else allow.',
  },
});

/** The options of `tool-policy` and `tool-filter`, as one ordered list whose last rule covers every call. */
export function toolRuleOptions(): Options<ToolRule[]> {
  return defineOptions(SCHEMA, ({ allow, deny = [], rules = [], default: fallback }: Config) => {
    const allowsSome = allow !== undefined || rules.some(({ effect }) => effect === 'allow');
    return [
      { name: 'deny', effect: 'deny', covers: covering(deny), conditions: [] },
      ...rules.map(({ effect, name, tools, principals, arguments: conditions = {}, message }, index) => ({
        name: name ?? `rules[${index}]`,
        effect,
        message,
        covers: covering(tools, principals),
        conditions: Object.entries(conditions).map(([argument, condition]) => ({
          argument,
          holds: compileCondition(argument, condition, effect === 'deny', ['rules', index, 'arguments', argument]),
        })),
      })),
      { name: 'allow', effect: 'allow', covers: covering(allow ?? []), conditions: [] },
      { name: 'default', effect: fallback ?? (allowsSome ? 'deny' : 'allow'), covers: covering(), conditions: [] },
    ];
  });
}

function covering(tools?: readonly string[], principals?: readonly string[]): ToolRule['covers'] {
  return (tool, principal) => {
    if (tools && !tools.some((glob) => matchesGlob(glob, tool))) return false;
    if (!principals) return true;
    const id = principal?.type === 'anonymous' ? undefined : principal?.id;
    return id === undefined ? principals.includes('anonymous') : principals.some((glob) => matchesGlob(glob, id));
  };
}
