import ms from 'ms';
import { describe, InvalidInputError } from './faults.ts';

/** Milliseconds, or a string with a unit such as `'30s'` or `'7d'`. */
export type Duration = number | string;

/** The longest delay of a timer, in milliseconds. Node fires a longer one at once. */
export const LONGEST_TIMER: number = 2 ** 31 - 1;

const LONGEST = ms('100y');

/** Reads a duration. A string needs a unit, since `'30'` is as likely to mean seconds as milliseconds. */
export function toMilliseconds(value: Duration, option: string, least: number = 1): number {
  const parsed: unknown = typeof value === 'string' && /[a-z]$/i.test(value) ? ms(value as ms.StringValue) : value;
  if (typeof parsed !== 'number' || !(parsed >= least && parsed <= LONGEST)) {
    throw new InvalidInputError(
      `${option} must be a duration from ${least} ms to 100 years: milliseconds, or a string such as '30s' or '7d'. ` +
        `Got ${describe(value)}.`,
    );
  }
  return Math.ceil(parsed);
}
