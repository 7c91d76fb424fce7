import { defineEvent, defineLimit } from 'onceward';
import { names } from './harness.ts';

export const perSecond = (calls) => defineLimit('provider', { calls, per: '1s' });
export const hourly = () => defineLimit('hourly', { calls: 1, per: '1h' });
export const Mailed = defineEvent('Mailed');
export const appendTo = (client, event, count, data = {}) =>
  client.appendMany(names(count).map((partition) => ({ partition, event, data })));
export const inputsOf = (calls) => calls.map(({ input }) => input).toSorted();
export const together = (effect, steps) => (_, ctx) =>
  Promise.all(steps.map((step) => ctx.call(effect, step, { step })));
export const inTurn = (effect, steps) => async (_, ctx) => {
  for (const step of steps) await ctx.call(effect, step, { step });
};
