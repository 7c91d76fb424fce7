import { Command } from 'ioredis';
import type { Script } from './script.ts';

const AS_TEXT = { replyEncoding: 'utf8' } as const;

const bulkString = (word: string): string => `$${Buffer.byteLength(word)}\r\n${word}\r\n`;

/** The start of a command: its name, the words after that, and all of them as they are sent. */
interface Head {
  readonly name: 'eval' | 'evalsha';
  readonly words: readonly string[];
  readonly sent: string;
}

function headOf(name: Head['name'], script: string, keys: readonly string[]): Head {
  const words = [script, String(keys.length), ...keys];
  return { name, words, sent: [name, ...words].map(bulkString).join('') };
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
    this.#head = headOf('evalsha', script.sha, keys);
  }

  /** `withSource` is for a server that does not know the script yet. */
  command(args: readonly (string | number)[], withSource: boolean): Command {
    return new ScriptCommand(withSource ? headOf('eval', this.#script.source, this.#keys) : this.#head, args);
  }
}
