import fc from 'fast-check';
import { defineEvent } from 'onceward';
import { expect, test } from 'vitest';
import { appOf, clientOf, collect } from '../support/fleet.ts';

const TYPES = [defineEvent<string>('Short'), defineEvent<string>('RatherLonger')];
const SIZES = [0, 0, 0, 200, 200, 5000, 17_000];

test('any batch of new, repeated, small and large events gives each its number, and stores each once', async () => {
  const client = await clientOf(appOf({ shards: 1 }));
  const picks = fc.array(fc.record({ id: fc.nat(60), keyed: fc.boolean() }), {
    minLength: 1,
    maxLength: 70,
    size: 'max',
  });
  let run = 0;
  const property = fc.asyncProperty(fc.array(picks, { minLength: 1, maxLength: 3 }), async (batches) => {
    const view = client.namespace(`run-${++run}`);
    const numbersByKey = new Map();
    const expected = [[], [], []];
    for (const batch of batches) {
      const events = batch.map(({ id, keyed }) => ({
        partition: `p${id % 3}`,
        event: TYPES[id % 2],
        data: `${id}\t東\n`.padEnd(SIZES[id % 7], 'x'),
        idempotencyKey: keyed ? `key-${id}` : undefined,
      }));
      const results = await view.appendMany(events);
      for (const [index, { event, data, idempotencyKey }] of events.entries()) {
        const { sequenceNumber, duplicate } = results[index];
        expect(duplicate).toBe(numbersByKey.has(idempotencyKey));
        expect(sequenceNumber).toBe(numbersByKey.get(idempotencyKey) ?? sequenceNumber);
        if (idempotencyKey) numbersByKey.set(idempotencyKey, sequenceNumber);
        if (!duplicate) expected[batch[index].id % 3].push({ sequenceNumber, type: event.name, data });
      }
    }
    for (const [n, events] of expected.entries()) expect(await collect(view.events(`p${n}`))).toMatchObject(events);
  });
  await fc.assert(property, { seed: 8, numRuns: 60 });
});
