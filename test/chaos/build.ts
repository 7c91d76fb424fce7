import { cp, mkdtemp, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../../', import.meta.url));

/** Deliberate faults in a copy of the build, which the checker must notice. */
export const MUTATIONS = {
  // The fence has layers: the token and send number in Redis, the first write of a step, and the owner's own checks.
  'no-fence': [
    [/return 'FENCED'/g, ''],
    [/\bholds\(term\b.*\) \{$/gm, '$& return true;'],
    [/fenced\(\) \{/g, '$& return;'],
  ],
  'claim-as-completion': [
    [
      /function nextStep\(situation\) \{/g,
      `$& if (situation.record?.state === 'unknown') Object.assign(situation.record, { state: 'completed', value: '' });`,
    ],
  ],
} satisfies Record<string, [RegExp, string][]>;

export type Mutation = keyof typeof MUTATIONS;

/** Copies the built package and the fleet's programs, so that a run is not disturbed by the next build. */
export async function copyBuild(mutation?: Mutation): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), 'onceward-chaos-'));
  await cp(join(root, 'package.json'), join(directory, 'package.json'));
  await cp(join(root, 'test/chaos/members'), join(directory, 'members'), { recursive: true });
  await symlink(join(root, 'node_modules'), join(directory, 'node_modules'));
  await cp(join(root, 'dist'), join(directory, 'dist'), {
    recursive: true,
    filter: (path) => /(dist|\.js)$/.test(path),
  });
  const present = await readdir(join(directory, 'dist'));

  // Only chunks that the entry reaches count: dist/ may still hold those of earlier builds.
  const sources = new Map([['index.js', '']]);
  for (const name of sources.keys()) {
    const source = await readFile(join(directory, 'dist', name), 'utf8');
    sources.set(name, source);
    for (const other of present) if (source.includes(`"./${other}"`) && !sources.has(other)) sources.set(other, '');
  }
  for (const [pattern, replacement] of mutation ? MUTATIONS[mutation] : []) {
    const matching = [...sources].filter(([, source]) => source.search(pattern) >= 0);
    if (matching.length === 0) throw new Error(`The build no longer contains ${pattern}. Update the mutation.`);
    for (const [name, source] of matching) {
      sources.set(name, source.replace(pattern, replacement));
      await writeFile(join(directory, 'dist', name), sources.get(name)!);
    }
  }
  return directory;
}
