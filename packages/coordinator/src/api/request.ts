import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context, HonoRequest } from 'hono';
import { InvalidInputError, parseExactJson } from '@onceward/core';
import type { Operation } from './operation.ts';
import { Refusal } from './refusal.ts';

/** What Node's server gives each request. */
export interface ApiEnvironment {
  Bindings: HttpBindings;
}
type ApiContext = Context<ApiEnvironment>;

const BODY_MIB = 4;
const utf8 = new TextDecoder('utf-8', { fatal: true });

function readQuery(request: HonoRequest): Record<string, string> {
  const entries = [...new URL(request.url).searchParams];
  const query = Object.fromEntries(entries);
  if (Object.keys(query).length < entries.length) throw new InvalidInputError('Give each query parameter once.');
  return query;
}

function checkSize(bytes: number): void {
  if (bytes <= BODY_MIB * 1024 * 1024) return;
  throw new Refusal('too-large', `The body is larger than ${BODY_MIB} MiB. Send fewer events at a time.`);
}

// From Node's own stream: making a web stream of it takes longer than all the rest of an append.
async function readBytes(incoming: IncomingMessage): Promise<Buffer> {
  checkSize(Number(incoming.headers['content-length'] ?? 0));
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Destroying it would close the connection before the refusal is sent.
  for await (const chunk of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    checkSize((bytes += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readBody({ req: request, env }: ApiContext): Promise<unknown> {
  // A namespace given here and ignored would send the operation to the wrong tenant.
  if (new URL(request.url).search) throw new InvalidInputError('A POST takes its fields in the body, not the query.');
  // A page of another origin cannot send this type without asking first, and it is never given leave.
  if (!/^application\/json\s*(;|$)/i.test(request.header('content-type') ?? '')) {
    throw new Refusal('unsupported-type', 'Send a JSON body with the header Content-Type: application/json.');
  }
  const bytes = await readBytes(env.incoming);
  let text: string;
  try {
    text = utf8.decode(bytes);
  } catch {
    throw new InvalidInputError('The body is not valid UTF-8. Encode it as UTF-8.');
  }
  return parseExactJson(text, 'The body');
}

/** Reads and checks the input of an operation. */
export async function readInput(context: ApiContext, { method, input }: Operation): Promise<Record<string, unknown>> {
  const parsed = input.safeParse(method === 'get' ? readQuery(context.req) : await readBody(context));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'request'}: ${message.slice(0, 200)}`);
  const fields = Object.keys(input.shape).join(', ') || 'none';
  throw new InvalidInputError(`${problems.join('; ')}. The fields of this operation are: ${fields}.`);
}

/** Reads `Idempotency-Key`, bare as Stripe takes it or quoted as the IETF draft has it. */
export function readKey(request: HonoRequest): string | undefined {
  const header = request.header('idempotency-key');
  if (header === undefined) return undefined;
  const key = /^"(.*)"$/.exec(header)?.[1]?.replace(/\\(["\\])/g, '$1') ?? header;
  if (/^[ -~]{1,512}$/.test(key)) return key;
  throw new InvalidInputError(
    'Idempotency-Key must be 1 to 512 printable ASCII characters. Put any other key in the body, as idempotencyKey.',
  );
}
