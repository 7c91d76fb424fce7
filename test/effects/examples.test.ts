import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { expect, test } from 'vitest';
import { clientOf, collect } from '../support/fleet.ts';
import { uniqueName } from '../support/redis.ts';
import { documentedExample } from './examples.ts';
import { workerOf } from './harness.ts';
import { paymentProvider, serve } from './providers.ts';

test('the Stripe example charges each invoice once through lost answers, rate limits and double appends', async () => {
  const { billingApp, PaymentDue } = await documentedExample('effects.md', 'billingApp');
  const provider = await paymentProvider({
    before: (_, count) => count === 1 && { status: 429, body: { error: { code: 'rate_limit' } } },
    afterCharge: () => 'reset',
  });
  const stripe = new Stripe('sk_test_local', {
    host: '127.0.0.1',
    port: provider.port,
    protocol: 'http',
    telemetry: false,
  });
  const app = billingApp(uniqueName(), stripe);
  const client = await clientOf(app);
  await workerOf(app);
  const due = { invoice: 'invoice-1', amount: 1200, customer: 'cus_1', card: 'pm_1' };
  await client.append('paid', PaymentDue, due);
  await client.append('paid', PaymentDue, due);
  await client.append('declined', PaymentDue, { ...due, invoice: 'invoice-2', card: 'pm_declined' });
  await client.idle({ timeout: '100s' });

  const emitted = async (partition) =>
    (await collect(client.events(partition))).filter(({ type }) => type !== 'PaymentDue').map(({ data }) => data);
  expect(provider.charges.length).toBe(1);
  expect(await emitted('paid')).toEqual([{ paymentId: 'pi_1' }, { paymentId: 'pi_1' }]);
  expect(await emitted('declined')).toEqual([{ reason: 'card_declined' }]);
});

test('the webhook example signs every try so that a receiver verifies it, under one id', async () => {
  const { webhookApp, OrderShipped } = await documentedExample('effects.md', 'webhookApp');
  const secret = `whsec_${btoa('a secret that only this test has')}`;
  const { url, requests } = await serve((_, count) => ({ status: count === 1 ? 503 : 200 }));
  const app = webhookApp(uniqueName(), async () => ({ url, secret }), true);
  const client = await clientOf(app);
  await workerOf(app);
  await client.append('order-1', OrderShipped, { merchant: 'shop', order: 'order-1' });
  await client.idle({ timeout: '100s' });

  const payload = { type: 'order.shipped', data: { order: 'order-1' } };
  expect(requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers))).toEqual([payload, payload]);
  expect(requests[1].headers['webhook-id']).toBe(requests[0].headers['webhook-id']);
});
