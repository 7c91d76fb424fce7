import { youngList } from '@onceward/store';

/** The list that every empty one shares. {@link withItem} never changes it. */
export const NONE: never[] = [];

/**
 * Adds to a list that usually holds one item, and returns the list to keep. A first `push` reserves room for 17,
 * and on the delivery path that garbage is a cost that shows.
 */
export function withItem<Item>(list: Item[], item: Item): Item[] {
  if (list.length === 0) return youngList(item);
  list.push(item);
  return list;
}
