import { defineValidator, type Interceptor } from '../protocol/interceptor.js';
import { member, stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { VALID, verdict } from './findings.js';
import { toolRuleOptions } from './tool-rules.js';

/** Allows or denies tool calls by name, caller and arguments. */
export function toolPolicy(): Interceptor {
  const options = toolRuleOptions();
  return defineValidator({
    name: 'tool-policy',
    version: VERSION,
    description: 'Allows or denies tool calls by name, principal and arguments',
    hooks: [{ events: ['tools/call'], phase: 'request' }],
    ...options.declaration,
    handler({ payload, config, context }) {
      const tool = stringMember(payload, 'name');
      if (tool === undefined) return verdict([{ message: 'The call has no tool name', path: 'params.name' }]);
      const args = member(payload, 'arguments');
      const rule = options
        .of(config)
        .find((rule) => rule.covers(tool, context?.principal) && rule.conditions.every(({ holds }) => holds(args)));
      if (rule?.effect !== 'deny') return VALID;
      const argument = rule.conditions[0]?.argument;
      const path = argument === undefined ? 'params.name' : `params.arguments.${argument}`;
      return verdict([{ message: `${rule.message ?? 'This tool call is not allowed'} (rule: ${rule.name})`, path }]);
    },
  });
}
