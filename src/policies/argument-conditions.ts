import { posix } from 'node:path';
import { ConfigError, type KeyPath } from '../protocol/errors.js';
import { matchesGlob } from '../protocol/glob.js';
import { isArray, isObject } from '../protocol/json.js';
import { listOf, objectOf, patternOption, TEXT, type OptionSchema } from './options.js';

type Scalar = string | number | boolean | null;

export interface ConditionConfig {
  equals?: Scalar;
  in?: Scalar[];
  glob?: string;
  matches?: string;
  under?: string;
  greaterThan?: number;
  lessThan?: number;
  exists?: boolean;
  not?: boolean;
}

/** Undefined when the value is of a type that the test cannot judge. */
type Test = (value: unknown) => boolean | undefined;

/** Present, but with no item for a test to judge. */
const EMPTY_LIST = Symbol('empty list');

const SCALAR: OptionSchema = { type: ['string', 'number', 'boolean', 'null'] };

export const CONDITION_SCHEMA = objectOf({
  equals: SCALAR,
  in: listOf(SCALAR),
  glob: TEXT,
  matches: TEXT,
  under: TEXT,
  greaterThan: { type: 'number' },
  lessThan: { type: 'number' },
  exists: { type: 'boolean' },
  not: { type: 'boolean' },
});

/**
 * Whether a call's arguments meet the condition on the dotted `name`. Doubt goes against the caller: a deny rule holds if
 * any item of a list meets it or cannot be judged, and an allow rule only if every item clearly does.
 */
export function compileCondition(
  name: string,
  config: ConditionConfig,
  denies: boolean,
  path: KeyPath,
): (args: unknown) => boolean {
  const tests = testsOf(config, path);
  if (tests.length === 0) throw new ConfigError('must have a test, such as equals, glob or under', path);
  const holds = (value: unknown): boolean => {
    const results = tests.map((test) => test(value));
    if (!results.includes(false) && results.includes(undefined)) return denies;
    return !results.includes(false) !== (config.not === true);
  };
  return (args) => {
    const found = valuesAt(args, name);
    const values = found.length > 0 ? found : [undefined];
    return denies ? values.some(holds) : values.every(holds);
  };
}

/** A dot steps into an object, or is part of a key: both readings count. */
function valuesAt(value: unknown, name: string): unknown[] {
  if (name === '' && isArray(value) && value.length === 0) return [EMPTY_LIST];
  if (isArray(value)) return value.flatMap((item) => valuesAt(item, name));
  if (name === '') return [value];
  if (!isObject(value)) return [undefined];
  const keys = [...name.matchAll(/\.|$/g)]
    .map(({ index }) => name.slice(0, index))
    .filter((key) => Object.hasOwn(value, key));
  return keys.length === 0 ? [undefined] : keys.flatMap((key) => valuesAt(value[key], name.slice(key.length + 1)));
}

function testsOf(
  { equals, in: among, glob, matches, under, greaterThan, lessThan, exists }: ConditionConfig,
  path: KeyPath,
): Test[] {
  const onText = (test: (text: string) => boolean | undefined): Test => {
    return (value) => (typeof value === 'string' ? test(value) : value === undefined ? false : undefined);
  };
  const onNumber = (test: (number: number) => boolean): Test => {
    return (value) => (typeof value === 'number' ? test(value) : value === undefined ? false : undefined);
  };
  const oneOf = (choices: readonly Scalar[]): Test => {
    // A server may well read "true" as true.
    return (value) => {
      if (value === undefined || choices.includes(value as Scalar)) return value !== undefined;
      return value === null || choices.some((choice) => typeof choice === typeof value) ? false : undefined;
    };
  };
  const pattern = matches === undefined ? undefined : patternOption(matches, [...path, 'matches']);
  const folder = under === undefined ? undefined : absolute(under);
  if (under !== undefined && !folder) throw new ConfigError('must be an absolute path', [...path, 'under']);
  const onItems: Test[] = [
    equals !== undefined && oneOf([equals]),
    among && oneOf(among),
    glob !== undefined && onText((text) => matchesGlob(glob, text)),
    pattern && onText((text) => pattern.test(text)),
    folder !== undefined && onText((text) => absolute(text)?.startsWith(folder)),
    greaterThan !== undefined && onNumber((number) => number > greaterThan),
    lessThan !== undefined && onNumber((number) => number < lessThan),
  ].filter((test) => typeof test === 'function');
  const tests = onItems.map<Test>((test) => (value) => value !== EMPTY_LIST && test(value));
  return exists === undefined ? tests : [...tests, (value) => (value !== undefined) === exists];
}

/**
 * The path with `..` resolved and a closing slash. Undefined when it cannot be placed: a relative path, one longer than
 * any file system takes, or a POSIX path with a backslash, which servers read in different ways.
 */
function absolute(path: string): string | undefined {
  const slashed = /^[A-Za-z]:[\\/]/.test(path) ? `/${path.toLowerCase().replaceAll('\\', '/')}` : path;
  if (!slashed.startsWith('/') || slashed.length > 4096 || /[\\\0]/.test(slashed)) return undefined;
  return posix.normalize(`${slashed}/`);
}
