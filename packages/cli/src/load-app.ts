import { stat } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { describe, InvalidInputError, messageOf, type App } from '@onceward/core';

/** The extensions of the modules that can hold an app. */
export const APP_EXTENSIONS: readonly string[] = ['.ts', '.mts', '.js', '.mjs'];

/** Loads the module whose default export is an app. TypeScript is compiled on the way, without a type check. */
export async function loadApp(path: string): Promise<App> {
  const file = resolve(path);
  if (!APP_EXTENSIONS.includes(extname(file))) {
    throw new InvalidInputError(`The app must be a ${APP_EXTENSIONS.join(', ')} file. Got ${describe(path)}.`);
  }
  if (!(await stat(file).catch(() => undefined))?.isFile()) {
    throw new InvalidInputError(`There is no app at ${file}. Check the path.`);
  }
  const { createJiti } = await import('jiti');
  // A compiled second copy of the library would be slow to load, and would not share state with the command's.
  const jiti = createJiti(file, { nativeModules: ['onceward'], interopDefault: true, tsconfigPaths: true });
  const app = await jiti.import<Partial<App> | undefined>(file, { default: true }).catch((cause: unknown) => {
    throw new InvalidInputError(`Could not load ${path}: ${explain(cause)}`, { cause });
  });
  if (app?.kind !== 'app') {
    throw new InvalidInputError(`${path} does not export an app. End it with: export default defineApp({ … })`);
  }
  return app as App;
}

/** The message of a failed import, with the place in the user's code or the fix where either is known. */
function explain(error: unknown): string {
  const [message = ''] = messageOf(error).split('\nRequire stack:');
  if (/^Cannot find (module|package)/.test(message)) return `${message}. Install it, or correct the import.`;
  const frames = (error instanceof Error && error.stack?.match(/^\s+at .+$/gm)) || [];
  const ownFolder = import.meta.dirname;
  const frame = frames.find(
    (line) => /:\d+/.test(line) && !/node_modules|node:/.test(line) && !line.includes(ownFolder),
  );
  return frame ? `${message}\n${frame}` : message;
}
