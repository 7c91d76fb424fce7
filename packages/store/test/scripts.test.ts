import { expect, test } from 'vitest';
import { scripts } from '../src/scripts.ts';

// Key names are cut from the source. One wider character there makes V8 hold every command in two bytes a character.
test('every script is plain ASCII', () => {
  expect(Object.keys(scripts).filter((name) => /[^\n -~]/.test(scripts[name].source))).toEqual([]);
});

test('a sync of steps alone declares three keys', () => {
  expect([...scripts.recordSteps.keys, ...scripts.recordSteps.reactorKeys]).toEqual(['state', 'notices', 'receipts']);
});
