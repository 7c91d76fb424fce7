import fc from 'fast-check';
import { Command } from 'ioredis';
import { expect, test } from 'vitest';
import { PreparedScript } from '../src/prepared-script.ts';
import { scripts } from '../src/scripts.ts';

const word = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('', '\0', '\r\n$1\r\n', '\ud800', 'é€😀'));
const call = fc.tuple(fc.array(fc.oneof(word, fc.maxSafeInteger())), fc.boolean());

test('a prepared script sends what ioredis would, and is routed by the same keys, however often it is used', () => {
  const script = scripts.recordSteps;
  fc.assert(
    fc.property(fc.array(word), fc.array(call, { minLength: 1 }), (keys, calls) => {
      const prepared = new PreparedScript(script, keys);
      for (const [args, withSource] of calls) {
        const [name, text] = withSource ? ['eval', script.source] : ['evalsha', script.sha];
        const plain = new Command(name, [text, keys.length, ...keys, ...args]);
        const command = prepared.command(args, withSource);
        expect(command.toWritable({})).toBe(plain.toWritable({}));
        expect(command.getKeys()).toEqual(keys);
      }
    }),
    { seed: 8 },
  );
});
