import type { Runtime } from './runtime.ts';
import type { ShardOwner } from './shard-owner.ts';

const SWEEP_INTERVAL = 25;
const UNDERUSED = 0.5;

/** All the shards that a worker owns. One sweep serves them all, so that no delivery needs a timer of its own. */
export class Owners {
  readonly #runtime: Runtime;
  readonly #owners = new Set<ShardOwner>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_INTERVAL);
  #utilization = performance.eventLoopUtilization();
  #draining = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  add(owner: ShardOwner): void {
    this.#owners.add(owner);
    if (this.#draining) owner.drain();
  }

  /** Lets running tries finish, and resolves once every lease is released. */
  async drain(abortBecause?: string): Promise<void> {
    this.#draining = true;
    for (const owner of this.#owners) owner.drain(abortBecause);
    await Promise.all([...this.#owners].map(({ closed }) => closed));
    await Promise.all([...this.#owners].map(({ released }) => released));
  }

  /** Gives up every lease at once. What is still running, or not yet recorded, is delivered again. */
  async abandon(why: string): Promise<void> {
    this.#draining = true;
    await Promise.all([...this.#owners].map((owner) => owner.release(why)));
  }

  close(why: string): void {
    clearInterval(this.#sweeper);
    for (const owner of this.#owners) owner.close(why);
  }

  #sweep(): void {
    const now = performance.now();
    const { slots } = this.#runtime;
    const utilization = performance.eventLoopUtilization();
    const underused = performance.eventLoopUtilization(utilization, this.#utilization).utilization < UNDERUSED;
    this.#utilization = utilization;
    for (const owner of this.#owners) {
      owner.watchClocks(now);
      if (owner.state === 'closed') {
        // Its tries keep their slots until they end.
        if (owner.running === 0 && !this.#draining) this.#owners.delete(owner);
      } else if (!owner.holdsLease(now)) {
        if (this.#draining) owner.close('its worker has lost the shard');
        else owner.drain('its worker has lost the shard');
      } else if (owner.heldEvents > 0 && slots.anySpare) {
        owner.makeRoom(now, underused);
      }
    }
  }
}
