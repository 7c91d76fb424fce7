import type { Command, Redis } from 'ioredis';

const REPLICA_WAIT = 1000;

/** A reply, and the socket that brought it. */
interface Answer<Reply> {
  reply: Reply;
  socket: unknown;
}

/** One WAIT, and the writes that share it. */
interface Confirmation {
  replicas: number;
  sent: boolean;
  answer: Promise<Answer<number>>;
}

const latestConfirmation = new WeakMap<Redis, Confirmation>();

async function answerTo<Reply>(primary: Redis, sent: unknown): Promise<Answer<Reply>> {
  const reply = (await sent) as Reply;
  return { reply, socket: primary.stream };
}

// WAIT blocks its socket, so one is in flight at a time, and the next covers every write that was sent meanwhile.
function confirm(primary: Redis, replicas: number): Promise<Answer<number>> {
  const latest = latestConfirmation.get(primary);
  if (latest && !latest.sent) {
    latest.replicas = Math.max(latest.replicas, replicas);
    return latest.answer;
  }
  const send = (): Promise<Answer<number>> => {
    next.sent = true;
    return answerTo(primary, primary.wait(next.replicas, REPLICA_WAIT));
  };
  const next: Confirmation = { replicas, sent: false, answer: Promise.resolve(latest?.answer).then(send, send) };
  latestConfirmation.set(primary, next);
  return next.answer;
}

async function callReplicated(primary: Redis, command: Command, replicas: number): Promise<unknown> {
  const [write, wait] = await Promise.all([
    answerTo(primary, primary.sendCommand(command)),
    confirm(primary, replicas),
  ]);
  // WAIT counts only the writes of its own socket: on a new one it succeeds at once.
  if (write.socket !== wait.socket) throw new Error('the connection broke before the replicas confirmed the write');
  if (wait.reply >= replicas) return write.reply;
  throw new Error(`only ${wait.reply} of the ${replicas} required replicas confirmed the write`);
}

/** Sends a write, and gives its reply once enough replicas have it. Otherwise it throws, and the caller sends again. */
export function sendWrite(primary: Redis, command: Command, replicas: number): unknown {
  return replicas > 0 ? callReplicated(primary, command, replicas) : primary.sendCommand(command);
}
