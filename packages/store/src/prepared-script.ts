import { Command } from 'ioredis';
import type { Script } from './script.ts';
import { youngList } from './young-list.ts';

const AS_TEXT = { replyEncoding: 'utf8' } as const;

const bulkString = (word: string): string => `$${Buffer.byteLength(word)}\r\n${word}\r\n`;

/** The start of a command: its name, the words after that, and all of them as they are sent. */
class Head {
  readonly name: string;
  readonly words: readonly string[];
  readonly sent: string;

  constructor(name: 'eval' | 'evalsha', script: string, keys: readonly string[]) {
    this.name = name;
    this.words = youngList(script, String(keys.length)).concat(keys);
    this.sent = bulkString(name) + this.words.map(bulkString).join('');
  }
}

class ScriptCommand extends Command {
  readonly #head: Head;

  // Arguments given to ioredis itself are flattened, checked and copied, which costs as much as sending them.
  constructor(head: Head, args: readonly (string | number)[]) {
    super(head.name, [], AS_TEXT);
    this.#head = head;
    const words = head.words.slice();
    for (const arg of args) words.push(String(arg));
    this.args = words;
  }

  override toWritable(): string {
    const words = this.args as string[];
    let sent = `*${words.length + 1}\r\n${this.#head.sent}`;
    for (let index = this.#head.words.length; index < words.length; index++) sent += bulkString(words[index]!);
    return sent;
  }
}

/** A script with its keys. They are most of a short command, so whoever runs it often saves time by keeping this. */
export class PreparedScript {
  readonly #script: Script;
  readonly #keys: readonly string[];
  readonly #head: Head;

  constructor(script: Script, keys: readonly string[]) {
    this.#script = script;
    this.#keys = keys;
    this.#head = new Head('evalsha', script.sha, keys);
  }

  /** `withSource` is for a server that does not know the script yet. */
  command(args: readonly (string | number)[], withSource: boolean): Command {
    return new ScriptCommand(withSource ? new Head('eval', this.#script.source, this.#keys) : this.#head, args);
  }
}
