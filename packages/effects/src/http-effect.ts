import {
  checkName,
  checkOptions,
  checkType,
  defineEffect,
  describe,
  EFFECT_OPTIONS,
  InvalidInputError,
  LONGEST_TIMER,
  toMilliseconds,
  type Duration,
  type Effect,
  type EffectContext,
  type EffectOptions,
} from '@onceward/core';
import { exchange, type Answer, type Outgoing } from './exchange.ts';
import { httpError } from './http-error.ts';
import { toOutgoing, unbuilt } from './outgoing.ts';

/** Options of {@link defineHttpEffect}. */
export interface HttpEffectOptions<Input, Result> extends EffectOptions<Input, Result> {
  /** Builds the request. It is called on every try and never stored, so it is the place for secrets and signatures. */
  request: (input: Input, context: EffectContext) => Request | PromiseLike<Request>;
  /** Sees every status, and returns the step's result or throws, usually `httpError(response)`. */
  response?: (response: Response, input: Input) => Result | PromiseLike<Result>;
  /** The header that carries the idempotency key. Default `Idempotency-Key`; `false` sends none. */
  keyHeader?: string | false;
  /** For one exchange, from connecting to the end of the body. By default only the reactor's timeout applies. */
  timeout?: Duration;
  /** Lets the effect reach loopback, link-local and private addresses. Leave it off when others choose the URL. */
  allowPrivateAddresses?: boolean;
}

const HTTP_OPTIONS = ['request', 'response', 'keyHeader', 'timeout', 'allowPrivateAddresses', ...EFFECT_OPTIONS];
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const BODILESS = new Set([204, 205, 304]);

// Undici takes long to load, and most processes that import an app never call its effects.
let loading: Promise<typeof import('./agents.ts')> | undefined;

function readKeyHeader(name: string, keyHeader: string | false): string | false {
  if (keyHeader === false) return false;
  if (typeof keyHeader === 'string' && HEADER_NAME.test(keyHeader)) return keyHeader.toLowerCase();
  throw new InvalidInputError(`keyHeader of ${name} must be a header name or false. Got ${describe(keyHeader)}.`);
}

function headersOf(answer: Answer): Headers {
  const headers = new Headers();
  for (const [name, values] of Object.entries(answer.headers)) {
    for (const value of [values ?? []].flat()) headers.append(name, value);
  }
  return headers;
}

/** A body that could not be read fails only whoever reads it. */
function toResponse(answer: Answer): Response {
  const { status, body } = answer;
  const content = body instanceof Error ? new ReadableStream({ pull: (stream) => stream.error(body) }) : body;
  return new Response(BODILESS.has(status) ? null : content, { status, headers: headersOf(answer) });
}

function statusOf(answer: Answer): { status: number } {
  if (answer.status >= 300) throw httpError({ status: answer.status, headers: headersOf(answer) });
  return { status: answer.status };
}

/** Defines an effect that makes one HTTP request under the step's idempotency key. */
export function defineHttpEffect<Input = void, Result = { status: number }>(
  name: string,
  options: HttpEffectOptions<Input, Result>,
): Effect<Input, Result> {
  checkName(name, 'An effect name');
  checkOptions(options, `Effect ${name}`, HTTP_OPTIONS);
  const { request, response, keyHeader = 'Idempotency-Key', timeout, allowPrivateAddresses, ...common } = options;
  checkType(request, `request of ${name}`, 'function', true);
  checkType(response, `response of ${name}`, 'function');
  checkType(allowPrivateAddresses, `allowPrivateAddresses of ${name}`, 'boolean');
  const header = readKeyHeader(name, keyHeader);
  const patience =
    timeout === undefined ? undefined : Math.min(LONGEST_TIMER, toMilliseconds(timeout, `timeout of ${name}`));

  async function run(input: Input, context: EffectContext): Promise<Result> {
    const { agents } = await (loading ??= import('./agents.ts'));
    let outgoing: Outgoing;
    try {
      outgoing = await toOutgoing(await request(input, context), header, context.key);
    } catch (error) {
      throw unbuilt(error);
    }
    const answer = await exchange(allowPrivateAddresses ? agents.unguarded : agents.guarded, outgoing, {
      signal: context.signal,
      timeout: patience,
      readsBody: response !== undefined,
    });
    if (!response) return statusOf(answer) as Result;
    try {
      return await response(toResponse(answer), input);
    } catch (error) {
      // The parser's own message quotes the body.
      if (error instanceof SyntaxError) throw new Error(`The body of an HTTP ${answer.status} answer did not parse.`);
      throw error;
    }
  }

  return defineEffect(name, { ...common, run });
}
