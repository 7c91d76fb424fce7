import { Option, type Command } from 'commander';
import type { Client } from '@onceward/client';
import { checkName, InvalidInputError, OncewardError, type App } from '@onceward/core';
import { integer, jsonOption, redisOption, replicasOption, type RedisOptions } from './options.ts';
import { DEFAULT_ROWS, print, show, type OutputOptions } from './terminal/output.ts';

/** The options that operator commands share. */
export interface OperatorOptions extends RedisOptions, OutputOptions {
  store?: string;
  namespace?: string;
  note?: string;
  yes?: boolean;
}

/** Adds a command that works on a store without the app's code. */
export function operatorCommand(
  program: Command,
  usage: string,
  description: string,
  namespaceHelp: string = 'the namespace (default: "default" for one partition, and all for lists)',
): Command {
  return program
    .command(usage)
    .description(description)
    .addOption(redisOption())
    .addOption(new Option('--store <name>', 'the store; optional when Redis holds only one').env('ONCEWARD_STORE'))
    .option('--namespace <name>', namespaceHelp)
    .addOption(jsonOption());
}

/** Adds an operator command whose report no namespace narrows. */
export function storeReportCommand(program: Command, usage: string, description: string): Command {
  return operatorCommand(program, usage, description, 'has no effect: this report covers the whole store');
}

/** Prints such a report, and says so if a namespace was given: beside JSON, on standard error. */
export function showStoreReport(options: OperatorOptions, result: unknown, lines: () => string[]): void {
  if (options.namespace !== undefined) {
    const notice = `This report covers the whole store, not only namespace ${options.namespace}.`;
    if (options.json) process.stderr.write(`${notice}\n`);
    else print(notice, '');
  }
  show(options, result, lines);
}

/** Adds an operator command that changes something. */
export function changeCommand(program: Command, usage: string, description: string): Command {
  return operatorCommand(program, usage, description)
    .addOption(replicasOption())
    .option('-y, --yes', 'never ask for confirmation');
}

/** The `--note` option. */
export function noteOption(): Option {
  return new Option('--note <text>', 'why; it is recorded with the action');
}

/** The `--sequence` option. */
export function sequenceOption(): Option {
  return new Option('--sequence <name>', 'the sequence (default: "log")');
}

/** The `--limit` option. */
export function limitOption(): Option {
  return new Option('--limit <count>', `the most to list (default: ${DEFAULT_ROWS}, and all with --json)`).argParser(
    integer('--limit', 1),
  );
}

/** Refuses `--namespace` where it would suggest a narrower change than the one that is made. */
export function refuseNamespace({ namespace }: OperatorOptions, what: string): void {
  if (namespace !== undefined)
    throw new InvalidInputError(`${what} applies to every namespace. Leave out --namespace.`);
}

async function onlyStore({ redis }: OperatorOptions): Promise<string> {
  const { listStores } = await import('@onceward/client');
  const stores = await listStores({ redis });
  if (stores.length > 1) {
    throw new InvalidInputError(`This Redis holds several stores (${stores.join(', ')}). Choose one with --store.`);
  }
  if (stores[0] !== undefined) return stores[0];
  throw new OncewardError('not-found', 'This Redis holds no store. Check --redis, or start a worker to create one.');
}

/** Connects with the app if there is one and else to the chosen store, runs `work` in the namespace, and closes. */
export async function withClient<T>(
  options: OperatorOptions,
  work: (client: Client) => Promise<T>,
  app?: App,
): Promise<T> {
  const { redis, replicas, namespace, store } = options;
  if (namespace !== undefined) checkName(namespace, '--namespace');
  if (app && store && store !== app.store) {
    throw new InvalidInputError(`The app's store is ${app.store}, but --store or ONCEWARD_STORE says ${store}.`);
  }
  const [{ connect, connectToStore }, { pino }] = await Promise.all([import('@onceward/client'), import('pino')]);
  // Standard output is for the result, and every failure reaches the user as an error.
  const settings = { redis, replicas, logger: pino({ level: 'silent' }) };
  const client = await (app ? connect(app, settings) : connectToStore(store || (await onlyStore(options)), settings));
  try {
    return await work(namespace === undefined ? client : client.namespace(namespace));
  } finally {
    await client.close();
  }
}
