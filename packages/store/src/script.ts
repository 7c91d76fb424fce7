import { hash } from 'node:crypto';

/** A Lua script with its shared parts included, and the keys that it has to be given. */
export interface Script {
  readonly source: string;
  readonly sha: string;
  /** What the script reads as `K.name`. */
  readonly keys: readonly string[];
  /** What it reads as `C.name`, once for each reactor that it is given. */
  readonly reactorKeys: readonly string[];
}

// A part lands where it is first named. Lua builds its functions on every run, so one named after an early
// return costs that path nothing.
function expand(source: string, shared: Record<string, string>, included: Set<string>): string {
  return source.replace(/^-- uses (.+)$/gm, (_, names: string) =>
    names
      .split(', ')
      .map((name) => (included.has(name) ? '' : expand(shared[name]!, shared, included.add(name))))
      .join('\n'),
  );
}

/**
 * Resolves a script's `-- uses` lines and declares its keys. Every key is declared, because a Cluster that is
 * moving a slot refuses a script up front only for declared keys; others would fail it halfway.
 */
export function compileScript(script: string, shared: Record<string, string>): Script {
  const [shebang, ...lines] = script.split('\n');
  const body = expand(lines.join('\n'), shared, new Set());
  const namesOn = (table: string): string[] => [...new Set(body.match(new RegExp(`(?<=\\b${table}\\.)\\w+`, 'g')))];
  const keys = namesOn('K');
  const reactorKeys = namesOn('C');
  const source = [
    shebang,
    `local K = { ${keys.map((name, index) => `${name} = KEYS[${index + 1}]`).join(', ')} }`,
    `local REACTORS = (#KEYS - ${keys.length}) / ${reactorKeys.length || 1}`,
    `local function reactor(index) local at = ${keys.length} + (index - 1) * ${reactorKeys.length}`,
    `return { ${reactorKeys.map((name, index) => `${name} = KEYS[at + ${index + 1}]`).join(', ')} } end`,
    body,
  ].join('\n');
  return { source, sha: hash('sha1', source), keys, reactorKeys };
}

/** The keys to run a script with. `prefix` holds the hash tag that puts them all in one slot. */
export function keysFor(script: Script, prefix: string, reactors: readonly string[] = []): string[] {
  return [
    ...script.keys.map((name) => prefix + name),
    ...reactors.flatMap((reactor) => script.reactorKeys.map((name) => `${prefix}${name}:${reactor}`)),
  ];
}
