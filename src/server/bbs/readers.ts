// A reader is answered from the same bytes as an admin, which pass through here on their way out.
import { redacted } from '../../core/identity/redaction.js';
import { type Bytes, packMessage, unpack } from '../../core/state/bytes.js';
import { decode, type MessageInit, type MessageName } from '../../model/messages.js';

export function forReader<Name extends MessageName>(type: Name, bytes: Bytes): Bytes {
  // There are many instances, and all that one can give away is a URL in the reason for a crash.
  if (type.startsWith('ActualLRP') && !bytes.includes('://')) return bytes;
  return packMessage(type, redacted(decode(type, unpack(bytes))) as MessageInit<Name>);
}
