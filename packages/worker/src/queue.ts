/** First in, first out, at a cost that does not grow with its length. */
export class Queue<Item> {
  #items: (Item | undefined)[] = [];
  #head = 0;

  get empty(): boolean {
    return this.#head === this.#items.length;
  }

  get first(): Item | undefined {
    return this.#items[this.#head];
  }

  push(item: Item): void {
    this.#items.push(item);
  }

  shift(): Item | undefined {
    if (this.empty) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (this.#head > 1024 && this.#head * 2 > this.#items.length)
      [this.#items, this.#head] = [this.#items.slice(this.#head), 0];
    return item;
  }
}
