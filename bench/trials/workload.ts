/** What is appended, and what a handler does with it. */
export interface Workload {
  /** The size of an event's data, as JSON. */
  bytes: number;
  partitions: number;
  /** Picks partitions by Zipf's law instead of in turn. */
  skewed: boolean;
  /** How many events of one partition follow each other. */
  burst: number;
  concurrency: number;
  /** Receipted effects per event. With 0 the handler only looks at the event. */
  steps: number;
  /** How long an effect takes, in milliseconds. */
  effectTime: number;
  /** The handler throws in every tenth partition. */
  failing: boolean;
  /** The rest apply to Onceward alone. */
  schema: boolean;
  reactors: number;
  namespaces: number;
  /** Each event emits another, to a different partition. */
  emits: boolean;
  /** Makes the effect an HTTP request to this URL. */
  provider?: string;
  retention?: number;
}

/** The workload of every row, apart from what the row changes. */
export const STANDARD: Workload = {
  bytes: 200,
  partitions: 1000,
  skewed: false,
  burst: 1,
  concurrency: 256,
  steps: 1,
  effectTime: 0,
  failing: false,
  schema: false,
  reactors: 1,
  namespaces: 1,
  emits: false,
};

/** An event's data. `n` counts from 0 in the order of appending, and `lane` numbers its partition. */
export interface Payment {
  n: number;
  lane: number;
  amount: number;
  currency?: string;
  customer?: string;
  dueAt?: string;
  note: string;
}

const BATCH_EVENTS = 1000;
const BATCH_BYTES = 8 * 1024 * 1024;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The name of an event's partition. */
export function partitionOf({ lane }: Pick<Payment, 'lane'>): string {
  return `order-${lane}`;
}

/** Whether the handler throws in this partition. */
export function fails({ failing }: Workload, lane: number): boolean {
  return failing && lane % 10 === 9;
}

/** Returns the function that makes event `n`. It is the same for every contender and every run. */
export function paymentsOf({ bytes, partitions, skewed, burst }: Workload): (n: number) => Payment {
  const details = bytes < 200 ? {} : { currency: 'EUR', customer: 'cus_9s6XKzkNRiz8i3', dueAt: '2030-01-31T12:00:00Z' };
  const longest = JSON.stringify({ n: 9_999_999, lane: partitions, amount: 999, ...details, note: '' });
  const note = ''.padEnd(bytes - longest.length, 'Thank you for your order. ');
  // Evenly spread exponents give rank r a share close to 1/r.
  const laneOf = (n: number): number =>
    skewed ? Math.floor((partitions + 1) ** ((n * GOLDEN_RATIO) % 1)) - 1 : Math.floor(n / burst) % partitions;
  return (n) => ({ n, lane: laneOf(n), amount: 100 + (n % 900), ...details, note });
}

/** Appends `events` events in order, a batch at a time. */
export async function inBatches(
  workload: Workload,
  events: number,
  append: (batch: Payment[]) => Promise<unknown>,
): Promise<void> {
  const payment = paymentsOf(workload);
  const size = Math.min(BATCH_EVENTS, Math.floor(BATCH_BYTES / workload.bytes));
  for (let first = 0; first < events; first += size) {
    await append(Array.from({ length: Math.min(size, events - first) }, (_, offset) => payment(first + offset)));
  }
}

/** Calls `call` for each number below `count`, from `callers` loops at once. */
export async function fromCallers(
  callers: number,
  count: number,
  call: (n: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  const caller = async (): Promise<void> => {
    while (next < count) await call(next++);
  };
  await Promise.all(Array.from({ length: callers }, caller));
}
