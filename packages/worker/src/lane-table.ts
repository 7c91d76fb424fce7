import { detached } from '@onceward/store';
import { Lane, type LaneRunner } from './lane.ts';
import type { Share } from './slots.ts';

const SPARE_LANES = 128;

/**
 * An owner's lanes by name. One that runs empty stays for its partition's next event, and the empty ones are dropped
 * together, with their map: V8 chains the tables of a map that keeps changing, and moves all they ever held to its old space.
 */
export class LaneTable {
  readonly #share: Share;
  readonly #runner: LaneRunner;
  #byName = new Map<string, Lane>();
  #vacant = 0;

  constructor(share: Share, runner: LaneRunner) {
    this.#share = share;
    this.#runner = runner;
  }

  /** The lanes that are in use. */
  all(): Lane[] {
    return [...this.#byName.values()].filter(({ state }) => state !== 'vacant');
  }

  find(name: string): Lane | undefined {
    const lane = this.#byName.get(name);
    return lane?.state === 'vacant' ? undefined : lane;
  }

  /** The lane of that name, which is in use from now on. */
  open(name: string): Lane {
    let lane = this.#byName.get(name);
    if (!lane) {
      lane = new Lane(detached(name), this.#share, this.#runner);
      this.#byName.set(lane.name, lane);
    } else if (lane.state === 'vacant') {
      lane.state = 'idle';
      this.#vacant--;
    }
    return lane;
  }

  /** Ends the use of a lane that is empty, and in no line. */
  vacate(lane: Lane): void {
    lane.state = 'vacant';
    const inUse = this.#byName.size - ++this.#vacant;
    if (inUse > 0 && this.#vacant <= inUse + SPARE_LANES) return;
    const kept = inUse > 0 ? this.all() : [];
    this.#byName = new Map();
    this.#vacant = 0;
    for (const each of kept) this.#byName.set(each.name, each);
  }

  /** Removes a lane that may still be in a line. Its name gets a new one. */
  remove(lane: Lane): void {
    lane.state = 'gone';
    this.#byName.delete(lane.name);
  }
}
