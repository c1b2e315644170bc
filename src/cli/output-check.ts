import type { BoundaryOptions } from '../boundary/context.js';
import type { Observer } from '../chain/observer.js';
import { labelOf } from '../boundary/label.js';
import type { ToolSchema } from '../policies/tool-schema.js';
import type { Logger } from '../protocol/logger.js';

const BUDGET_MS = 50;

/** Counts mutations that made a result break its tool's `outputSchema`, for which SDK clients throw. Warns once a schema. */
export function createOutputCheck(observer: Observer, logger: Logger): BoundaryOptions['onOutputChanged'] {
  const checks = new WeakMap<object, { schema: ToolSchema; warned: boolean }>();
  return ({ tool, schema, before, after }) => {
    if (typeof schema !== 'object' || schema === null) return;
    const run = async (): Promise<void> => {
      const { ToolSchema } = await import('../policies/tool-schema.js');
      await new Promise((resolve) => setImmediate(resolve));
      const check = checks.get(schema) ?? {
        schema: new ToolSchema(JSON.stringify(schema), { formats: true, budgetMs: BUDGET_MS }),
        warned: false,
      };
      checks.set(schema, check);
      if (check.schema.errorsIn(after).length === 0 || check.schema.errorsIn(before).length > 0) return;
      observer.count({ kind: 'output_schema_broken' });
      if (!check.warned)
        logger.warn(
          { tool: labelOf(tool) },
          "a mutation broke this tool's outputSchema, so clients may reject its results",
        );
      check.warned = true;
    };
    // A schema that is invalid or too slow cannot say either way.
    run().catch(() => observer.count({ kind: 'dropped', reason: 'output_check' }));
  };
}
