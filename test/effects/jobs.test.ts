import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { defineJobEffect, NotPerformedError } from 'onceward';
import { expect, onTestFinished, test } from 'vitest';
import { clientOf } from '../support/fleet.ts';
import { sharedRedisUrl, uniqueName } from '../support/redis.ts';
import { documentedExample } from './examples.ts';
import { DEDUPLICATED, running, workerOf } from './harness.ts';

function openQueue() {
  const connection = new Redis(sharedRedisUrl(), { maxRetriesPerRequest: null });
  const queue = new Queue(uniqueName(), { connection });
  const worker = new Worker(queue.name, null, { connection });
  onTestFinished(async () => {
    await worker.close();
    await queue.close();
    connection.disconnect();
  });
  async function completeNext() {
    const job = await worker.getNextJob('token', { block: false });
    await job.moveToCompleted('done', 'token', false);
  }
  return { queue, completeNext };
}

test.each([
  ['is still waiting', 'accepted', undefined, 1],
  ['was completed and removed', DEDUPLICATED, true, 1],
  ['was completed and trimmed by count', DEDUPLICATED, { count: 0 }, 1],
  ['was completed and removed, with no window stated', 'accepted', true, 2],
])('when the answer to an add is lost and the job %s', async (_, repeats, removeOnComplete, jobs) => {
  const { queue, completeNext } = openQueue();
  let adds = 0;
  let completed = 0;
  const lossy = {
    async add(...job) {
      await queue.add(...job);
      if (++adds > 1) return;
      if (removeOnComplete) await completeNext().then(() => completed++);
      throw new Error('connection lost');
    },
  };
  const mail = defineJobEffect('mail', { queue: lossy, repeats, jobOptions: () => ({ removeOnComplete }) });
  const shop = await running([mail], (data, ctx) => ctx.call(mail, data));
  expect(await shop.deliver()).toBeUndefined();
  expect([adds, completed + (await queue.count())]).toEqual([2, jobs]);
});

test("a job cannot be given another identity than its step's", async () => {
  const { queue } = openQueue();
  const mail = defineJobEffect('mail', { queue, repeats: 'never', jobOptions: () => ({ jobId: 'mine' }) });
  await expect(mail.run({}, { key: 'key' })).rejects.toThrow(NotPerformedError);
  expect(await queue.count()).toBe(0);
  expect(() => defineJobEffect('mail', { queue: 'mail', repeats: 'never' })).toThrow('must be a BullMQ Queue');
});

test("the documented example adds one job under the step's key", async () => {
  const { mailApp, OrderPaid } = await documentedExample('from-bullmq.md', 'mailApp');
  const { queue } = openQueue();
  const app = mailApp(uniqueName(), queue);
  const client = await clientOf(app);
  await workerOf(app);
  const { sequenceNumber } = await client.append('order', OrderPaid, { email: 'buyer@example.com' });
  await client.idle();
  const [{ key, result }] = (await client.receipt('mail', 'order', sequenceNumber)).steps;
  expect(result).toEqual({ jobId: key });
  expect(await queue.getWaiting()).toMatchObject([
    { id: key, name: 'order-paid', data: { to: 'buyer@example.com' }, opts: { attempts: 5 } },
  ]);
});
