import { defineMutator, type Interceptor, type Principal } from '../protocol/interceptor.js';
import { isArray, member, stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { toolRuleOptions, type ToolRule } from './tool-rules.js';

/** Hides from `tools/list` the tools that `tool-policy`, given the same options, would never let this caller use. */
export function toolFilter(): Interceptor {
  const options = toolRuleOptions();
  return defineMutator({
    name: 'tool-filter',
    version: VERSION,
    description: 'Hides tools from tools/list by name and principal',
    hooks: [{ events: ['tools/list'], phase: 'response' }],
    ...options.declaration,
    handler({ payload, config, context }) {
      const rules = options.of(config);
      const listed = member(payload, 'tools');
      if (!isArray(listed)) return { modified: false };
      const tools = listed.filter((tool) => isUsable(stringMember(tool, 'name'), context?.principal, rules));
      if (tools.length === listed.length) return { modified: false };
      return { modified: true, payload: { ...payload, tools }, info: { hidden: listed.length - tools.length } };
    },
  });
}

function isUsable(tool: string | undefined, principal: Principal | undefined, rules: readonly ToolRule[]): boolean {
  if (tool === undefined) return false;
  // A denial that depends on the arguments leaves other calls open.
  const decisive = rules.find(
    (rule) => rule.covers(tool, principal) && (rule.effect === 'allow' || rule.conditions.length === 0),
  );
  return decisive?.effect === 'allow';
}
