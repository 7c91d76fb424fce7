const NONE: readonly never[] = [];

/**
 * An empty list for large or many things that are held for one round trip. Once V8 has seen a few literals from one
 * place survive, it makes all later ones in its old space, where even a dead one keeps its contents from being collected.
 */
export function youngList<Item>(): Item[] {
  return NONE.slice();
}
