// The console's page imports this file alone, as the rest of core needs Node. Keep it free of imports.

/** The states of a failed partition, most urgent first, which is the order of every list. */
export const FAILURE_STATES = ['in-doubt', 'quarantined', 'retrying'] as const;

/** Why a partition is paused for a reactor. */
export type FailureState = (typeof FAILURE_STATES)[number];
