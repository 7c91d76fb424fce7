import { Hono } from 'hono';
import type { Client } from '@onceward/client';
import { eventsOf, type App } from '@onceward/core';
import { eventOperations } from './event-operations.ts';
import { tokenOnly } from './guards.ts';
import { describeApi } from './openapi.ts';
import { reactorOperations } from './reactor-operations.ts';
import { Refusal } from './refusal.ts';
import { reportOperations } from './report-operations.ts';
import { readInput, readKey, type ApiEnvironment } from './request.ts';

const operations = { ...eventOperations, ...reportOperations, ...reactorOperations };

function routeOf(path: string): string {
  return path.replace('{reactor}', ':reactor');
}

/** The routes below `/api`. */
export function apiRoutes(app: App, root: Client, token: string | undefined): Hono<ApiEnvironment> {
  const api = new Hono<ApiEnvironment>();
  const eventTypes = eventsOf(app);
  const description = describeApi(operations, token !== undefined);
  api.get('/openapi.json', (context) => context.json(description));
  if (token !== undefined) api.use(tokenOnly(token));

  for (const operation of Object.values(operations)) {
    api[operation.method](routeOf(operation.path), async (context) => {
      const { req } = context;
      const input = await readInput(context, operation);
      const client = typeof input['namespace'] === 'string' ? root.namespace(input['namespace']) : root;
      const key = operation.takesKey ? readKey(req) : undefined;
      const output = await operation.run(input, { client, reactor: req.param('reactor') ?? '', key, eventTypes });
      return context.json(output as object);
    });
  }
  for (const { path } of Object.values(operations)) {
    const methods = Object.values(operations).flatMap((one) => (one.path === path ? one.method.toUpperCase() : []));
    api.all(routeOf(path), (context) => {
      context.header('Allow', methods.join(', '));
      throw new Refusal('method-not-allowed', `This path takes ${methods.join(' or ')}.`);
    });
  }
  return api;
}
