/**
 * A list for things that are held for one round trip. Once V8 has seen a hundred literals from one place survive a
 * collection, as they do when a backlog starts, it makes all later ones in its old space. There even a dead one keeps its
 * contents from being collected, and the process stays up to 30% slower. So what is made for each event or chunk,
 * and then held, is a list from here or a class's instance instead of a literal.
 */
export function youngList<Item>(...items: Item[]): Item[] {
  return items;
}
