import type { Append, AppendOutcome } from './appender.ts';
import { CHUNK, CHUNK_SIZE } from './format.ts';

function listOf(name: string, items: readonly (string | number)[]): string {
  return [name, items.length, ...items, ''].join('\0');
}

/** A batch as `append.lua` takes it. */
export function packAppends(batch: readonly Append[]): { lists: string; conditions: string; bodies: string[] } {
  const lanes: string[] = [];
  const sizes: number[] = [];
  const typeLines: string[] = [];
  const bodies: string[] = [];
  const conditions: string[] = [];
  let types: string[] = [];
  let lines: string[] = [];
  let characters = 0;
  for (const { lane, type, body, condition } of batch) {
    const place = lanes.push(lane);
    if (condition) {
      const { key, fingerprint, keptFor, notAfter, after } = condition;
      conditions.push(`${place} ${key} ${fingerprint} ${keptFor} ${notAfter} ${after}`);
    }
    types.push(type);
    lines.push(body);
    characters += body.length;
    if (lines.length < CHUNK && characters + (batch[place]?.body.length ?? Infinity) <= CHUNK_SIZE) continue;
    sizes.push(lines.length);
    typeLines.push(types.join('\t'));
    bodies.push(lines.join('\n'));
    [types, lines, characters] = [[], [], 0];
  }
  const lists = listOf('lanes', lanes) + listOf('sizes', sizes) + listOf('types', typeLines);
  return { lists, conditions: conditions.join('\n'), bodies };
}

function pairsIn(text: string): [string, string][] {
  const words = text === '' ? [] : text.split(' ');
  const pairs: [string, string][] = [];
  for (let index = 0; index < words.length; index += 2) pairs.push([words[index]!, words[index + 1]!]);
  return pairs;
}

function outcomeOf(word: string): AppendOutcome {
  if (word === 'c' || word === 'l') return word === 'c' ? 'conflict' : 'late';
  const duplicate = word[0] === 'd';
  return { sequenceNumber: Number(duplicate ? word.slice(1) : word), duplicate };
}

/** Each event's outcome, from the reply of `append.lua`. */
export function readOutcomes(reply: string, count: number): AppendOutcome[] {
  const [runs = '', others = ''] = reply.split(',');
  const outcomes = Array<AppendOutcome>(count);
  for (const [place, word] of pairsIn(others)) outcomes[Number(place) - 1] = outcomeOf(word);
  let index = 0;
  for (const [base, size] of pairsIn(runs)) {
    for (let number = Number(base), end = number + Number(size); number < end; index++) {
      outcomes[index] ??= { sequenceNumber: number++, duplicate: false };
    }
  }
  return outcomes;
}
