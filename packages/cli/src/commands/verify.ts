import { Console } from 'node:console';
import { createReadStream } from 'node:fs';
import { extname, relative, resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { Option, type Command } from 'commander';
import { InvalidInputError, messageOf } from '@onceward/core';
import type { AppSource, ModelSource } from '@onceward/verifier';
import { APP_EXTENSIONS, loadApp } from '../load-app.ts';
import { jsonOption, withExamples } from '../options.ts';

const FORMATS = ['terminal', 'json', 'sarif', 'github', 'mermaid'] as const;
const MODEL_EXTENSIONS = ['.yaml', '.yml', '.json'];

interface VerifyOptions {
  format: (typeof FORMATS)[number];
  json?: boolean;
  allow?: string[];
}

/** Annotations and SARIF need paths from the checkout's root. */
function shownPath(path: string): string {
  const inside = relative('', path);
  return inside === '' || inside.startsWith('..') ? resolve(path) : inside;
}

/** Reading stops just past `mostBytes`, which is enough for the verifier to refuse the file. */
async function readSource(file: string, mostBytes: number): Promise<ModelSource | AppSource> {
  const isModel = MODEL_EXTENSIONS.includes(extname(file).toLowerCase());
  if (!isModel && !APP_EXTENSIONS.includes(extname(file))) {
    throw new InvalidInputError(
      `${file} is neither a model (${MODEL_EXTENSIONS.join(', ')}) nor an app (${APP_EXTENSIONS.join(', ')}).`,
    );
  }
  const text = await readText(createReadStream(file, { end: mostBytes + 8 })).catch((cause: unknown) => {
    throw new InvalidInputError(`Could not read ${file}: ${messageOf(cause)}. Check the path.`, { cause });
  });
  return isModel ? { file, text } : { file, text, app: await loadApp(file) };
}

async function run(paths: string[], { format, json, allow }: VerifyOptions): Promise<void> {
  const verifier = await import('@onceward/verifier');
  // Standard output is the report. What an app logs as it loads, as dotenv does, would break its JSON.
  globalThis.console = new Console(process.stderr);
  const sources: (ModelSource | AppSource)[] = [];
  // Overlapping globs name a file twice.
  for (const file of new Set(paths.map(shownPath))) {
    sources.push(await readSource(file, verifier.MODEL_LIMITS.fileBytes));
  }
  try {
    const verification = verifier.verify(sources, { allow });
    const formatters = {
      terminal: verifier.formatTerminal,
      json: () => `${JSON.stringify(verification.report, undefined, 2)}\n`,
      sarif: verifier.formatSarif,
      github: verifier.formatGithub,
      mermaid: verifier.formatMermaid,
    };
    process.stdout.write(formatters[json ? 'json' : format](verification));
    if (!verification.passed) process.exitCode = 1;
  } catch (error) {
    if (format === 'github' && error instanceof verifier.ModelError) {
      process.stdout.write(verifier.formatGithubError(error));
    }
    throw error;
  }
}

/** Adds `onceward verify`. */
export function registerVerify(program: Command): void {
  const command = program
    .command('verify')
    .description('Prove that no retry causes duplicate work')
    .argument('<file...>', 'app modules, and YAML or JSON models, to check as one system')
    .addOption(new Option('--format <name>', 'the form of the report').choices(FORMATS).default('terminal'))
    .addOption(jsonOption().conflicts('format'))
    .option('--allow <effect>', 'do not fail because of this effect (repeatable)', (name, names?: string[]) => [
      ...(names ?? []),
      name,
    ])
    .action(run);
  withExamples(
    command,
    'onceward verify app.ts',
    'onceward verify app.ts models/*.yaml --allow sendEmail --format github',
  );
}
