import type { Layout } from '../codec/layout.js';

/** Whether a message's JSON is an object of raw values. Only a bare `ProtoRoutes` shows its bytes in base64. */
export function holdsRawRoutes({ name }: Layout, nested: boolean): boolean {
  return name === 'Routes' || (nested && name === 'ProtoRoutes');
}
