import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { ChunkReader, detached } from '../src/fetched.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function bytesInUse() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

function readLargeChunk() {
  const reader = new ChunkReader();
  const text = ['0', 'default#a-long-partition', 'DocumentUploaded', '', 'x'.repeat(1_000_000)].join('\n');
  return { reader, lane: detached(reader.read('1600 l 0', text).lanes[0]) };
}

test('neither a reader nor a detached name keeps the chunk that it came from in memory', () => {
  const before = bytesInUse();
  const kept = Array.from({ length: 50 }, readLargeChunk);
  expect(bytesInUse() - before).toBeLessThan(10_000_000);
  expect(kept[49].lane).toBe('default#a-long-partition');
});

test('the events of any chunk have consecutive numbers and their own bodies', () => {
  const bodies = Array.from({ length: 16 }, (_, index) => `\t\t\t\t${index % 5 ? index : '!'}`);
  const text = ['0', bodies.map(() => 'n#p').join('\t'), bodies.map(() => 'T').join('\t'), '', ...bodies].join('\n');
  for (let base = 1_799_999_999_999_200; base < 1_800_000_000_000_800; base += 16) {
    const { events } = new ChunkReader().read(`${base} l 0`, text);
    expect(
      bodies.map((_, index) => [events.numberAt(index), events.bodyAt(index), events.isRedactedAt(index)]),
    ).toEqual(bodies.map((body, index) => [String(base + index), body, index % 5 === 0]));
  }
});
