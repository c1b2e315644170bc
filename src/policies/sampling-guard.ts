import { matchesGlob } from '../protocol/glob.js';
import { onBothPhases } from '../protocol/hooks.js';
import { defineValidator, type Interceptor, type ValidationMessage } from '../protocol/interceptor.js';
import { isArray, member, stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { verdict } from './findings.js';
import { defineOptions, listOf, objectOf, TEXT } from './options.js';

interface Config {
  maxTokens?: number;
  allowedModels?: string[];
}

const SCHEMA = objectOf({
  maxTokens: { type: 'integer', minimum: 1, description: 'The most tokens that a request may ask for.' },
  allowedModels: listOf(TEXT, 'Model names. * stands for any characters.'),
});

const WRONG_MODEL = 'This model is not allowed (rule: allowedModels)';

/** Limits the size and the model of sampling requests. */
export function samplingGuard(): Interceptor {
  const options = defineOptions(SCHEMA, (config: Config) => structuredClone(config));
  return defineValidator({
    name: 'sampling-guard',
    version: VERSION,
    description: 'Enforces token limits and model policies for sampling requests',
    hooks: onBothPhases(['sampling/createMessage', 'llm/completion']),
    ...options.declaration,
    handler({ payload, phase, config }) {
      const { maxTokens, allowedModels } = options.of(config);
      const findings: ValidationMessage[] = [];
      const asked = member(payload, 'maxTokens');
      // Some providers read a negative or missing limit as no limit.
      if (phase === 'request' && maxTokens && !(typeof asked === 'number' && asked > 0 && asked <= maxTokens)) {
        findings.push({
          message: `The request must ask for 1 to ${maxTokens} tokens (rule: maxTokens)`,
          path: 'params.maxTokens',
        });
      }
      if (!allowedModels) return verdict(findings);
      const allows = (model: unknown): boolean =>
        typeof model === 'string' && allowedModels.some((glob) => matchesGlob(glob, model));
      const model = member(payload, 'model');
      if (model !== undefined && !allows(model)) {
        findings.push({ message: WRONG_MODEL, path: phase === 'request' ? 'params.model' : 'result.model' });
      }
      const hints = member(member(payload, 'modelPreferences'), 'hints');
      (isArray(hints) ? hints : []).forEach((hint, index) => {
        // A hint is part of a name: "sonnet" can pick an allowed model. The answer says which one ran.
        const name = stringMember(hint, 'name');
        if (name === undefined || allows(name) || allowedModels.some((glob) => glob.includes(name))) return;
        findings.push({ message: WRONG_MODEL, path: `params.modelPreferences.hints[${index}].name` });
      });
      return verdict(findings);
    },
  });
}
