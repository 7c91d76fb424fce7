import type { Json } from '@onceward/core';
import { FAILURE_STATES } from '@onceward/core/failure-states';
import type * as report from '@onceward/client';

// The client's reports as they arrive over HTTP, with dates as text.
export type Status = Json<report.StoreStatus>;
export type Reactor = Json<report.ReactorStatus>;
export type Failure = Json<report.FailedPartition>;
export type UnknownStep = Json<report.UnknownStep>;
export type StoredEvent = Json<report.StoredEvent>;
export type Receipt = Json<report.ReceiptReport>;
export type Step = Json<report.StepReport>;
export type Action = Json<report.OperatorAction>;
export type { FailureGroup, FailureState, Page } from '@onceward/client';

/** Adds up a figure of each item. */
export function total<Item>(items: readonly Item[], read: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + read(item), 0);
}

/** A reactor's failed partitions, in all states. */
export function failedCount({ failed }: Reactor): number {
  return total(FAILURE_STATES, (state) => failed[state]);
}
