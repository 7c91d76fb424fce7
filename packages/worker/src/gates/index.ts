export { Gates, type GatesOptions } from './gates.ts';
export type { Entry, Outcome, Pass } from './pass.ts';
export { LONGEST_WAIT, type Deferral } from './waiting.ts';
