// JavaScript callers have no types to stop them, and an argument that is ignored gives a wrong answer in silence.
import { StoreError } from './errors.ts';

/** What `typeof` may say of each option, or `'false'` for that value. Any may be left out. */
export type Shape<Options> = { readonly [Name in keyof Options]-?: readonly string[] };

export function checkType(given: unknown, what: string, types: readonly string[]): void {
  if (given === undefined || (given !== null && types.includes(typeof given))) return;
  if (given === false && types.includes('false')) return;
  throw new StoreError('INVALID_ARGUMENT', `${what} must be of type ${types.join(' or ')}`);
}

export function checkOptions<Options>(given: Options, shape: Shape<Options>): Options {
  if (typeof given !== 'object' || given === null) {
    throw new StoreError('INVALID_ARGUMENT', `the options must be an object; use { ${Object.keys(shape).join(', ')} }`);
  }
  for (const name in given) {
    if (!Object.hasOwn(shape, name)) {
      throw new StoreError('INVALID_ARGUMENT', `unknown option ${name}; use ${Object.keys(shape).join(', ')}`);
    }
    checkType(given[name], name, shape[name]);
  }
  return given;
}

export function checkChoice(given: string, what: string, choices: readonly string[]): void {
  if (!choices.includes(given))
    throw new StoreError('INVALID_ARGUMENT', `${what} must be one of ${choices.join(', ')}`);
}
