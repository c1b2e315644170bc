import { createRequire } from 'node:module';
import { createContext, Script, type Context } from 'node:vm';
import type { Ajv, ErrorObject, ValidateFunction } from 'ajv';
import { InterceptorFailure } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';

export interface SchemaSettings {
  formats: boolean;
  budgetMs: number;
}

/** Keywords whose cost is not in proportion to the size of the schema and the value. */
const UNBOUNDED = /"(?:pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;
const SMALL_SCHEMA = 4096;
const COMPILE_MS = 1000;
const OVERRUNS_BEFORE_REST = 3;
const REST_MS = 10_000;

const require = createRequire(import.meta.url);

/** A schema from a source that is not trusted. It is compiled on first use, and never holds the thread beyond its budget. */
export class ToolSchema {
  private validate: ValidateFunction | 'invalid' | undefined;
  private readonly watched: boolean;
  private overruns = 0;
  private lastOverrun = 0;

  constructor(
    private readonly json: string,
    private readonly settings: SchemaSettings,
  ) {
    this.watched = json.length > SMALL_SCHEMA || UNBOUNDED.test(json);
  }

  /** Throws an `InterceptorFailure` when the schema is invalid or takes too long. */
  compile(): ValidateFunction {
    if (this.validate === undefined) {
      const schema: unknown = JSON.parse(this.json);
      // `$async` is ajv's own keyword: it would make every value pass, and the verdict a stray promise.
      const { $schema, $async, ...rules } = isObject(schema)
        ? schema
        : { allOf: [schema], $schema: undefined, $async: undefined };
      const ajv = createAjv(typeof $schema === 'string' ? $schema : '', this.settings.formats);
      this.validate = this.within(Math.max(this.settings.budgetMs, COMPILE_MS), () => {
        try {
          return ajv.compile(rules);
        } catch {
          return 'invalid' as const;
        }
      });
    }
    if (this.validate === 'invalid') throw new InterceptorFailure('error', "a tool's schema is not valid JSON Schema");
    return this.validate;
  }

  errorsIn(value: unknown): readonly ErrorObject[] {
    const validate = this.compile();
    const valid = this.watched ? this.within(this.settings.budgetMs, () => validate(value)) : validate(value);
    return valid ? [] : (validate.errors ?? []);
  }

  private within<Result>(budgetMs: number, work: () => Result): Result {
    if (performance.now() - this.lastOverrun > REST_MS) this.overruns = 0;
    // Without a rest, a stream of calls would hold the thread one budget after another.
    if (this.overruns >= OVERRUNS_BEFORE_REST)
      throw new InterceptorFailure('circuit_open', "a tool's schema keeps overrunning");
    try {
      return runWatched(work, budgetMs);
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      this.overruns++;
      this.lastOverrun = performance.now();
      throw new InterceptorFailure('timeout', `a tool's schema took more than ${budgetMs} ms`);
    }
  }
}

/** One compiler a schema: an `$id` cannot clash, and a compilation that was cut short leaves nothing behind. */
function createAjv(dialect: string, formats: boolean): Ajv {
  const build = dialect.includes('draft-0')
    ? 'ajv'
    : dialect.includes('2019-09')
      ? 'ajv/dist/2019.js'
      : 'ajv/dist/2020.js';
  const ajv = new (require(build) as typeof Ajv)({
    strict: false,
    logger: false,
    meta: false,
    validateSchema: false,
    validateFormats: formats,
    ownProperties: true,
    inlineRefs: false,
    multipleOfPrecision: 9,
    code: { optimize: false, regExp: Object.assign(lenientRegExp, { code: 'lenientRegExp' }) },
  });
  if (formats) (require('ajv-formats') as (ajv: Ajv) => void)(ajv);
  return ajv;
}

/** Many published patterns have escapes such as `\_`, which Unicode mode refuses. */
function lenientRegExp(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch {
    return new RegExp(source);
  }
}

let watchdog: { script: Script; context: Context } | undefined;

/** A script's timeout is the one way to interrupt synchronous work, a regular expression included. */
function runWatched<Result>(work: () => Result, timeout: number): Result {
  const { script, context } = (watchdog ??= { script: new Script('work()'), context: createContext() });
  context.work = work;
  try {
    return script.runInContext(context, { timeout }) as Result;
  } finally {
    context.work = undefined;
  }
}
