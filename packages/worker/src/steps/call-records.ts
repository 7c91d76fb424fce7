// Classes, because every call makes one of each: see `youngList`.
import type { Effect, Encoded, RepeatPolicy } from '@onceward/core';
import type { SettledRecord, UnknownRecord } from '@onceward/store';

/** The record of a call's start. */
export class Claim implements UnknownRecord {
  readonly id: string;
  readonly state = 'unknown';
  readonly policy: RepeatPolicy;
  readonly deduplicatedFor: number;
  readonly startedAt: number;
  readonly key: string;
  readonly doubt: undefined;
  readonly fingerprint: string;
  readonly input: string;

  constructor(id: string, effect: Effect<unknown>, startedAt: number, key: string, input: Encoded) {
    this.id = id;
    this.policy = effect.policy;
    this.deduplicatedFor = effect.deduplicatedFor;
    this.startedAt = startedAt;
    this.key = key;
    this.fingerprint = input.fingerprint;
    this.input = input.text;
  }
}

/** The record of a call's outcome. */
export class Settlement implements SettledRecord {
  readonly id: string;
  readonly state: SettledRecord['state'];
  readonly fingerprint: string;
  readonly value: string;
  readonly key: string;

  constructor(id: string, state: SettledRecord['state'], fingerprint: string, value: string, key: string) {
    this.id = id;
    this.state = state;
    this.fingerprint = fingerprint;
    this.value = value;
    this.key = key;
  }
}
