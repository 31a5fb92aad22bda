import {
  create,
  type DescMessage,
  type DescMethod,
  mergeFromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';

export type Method<Input extends DescMessage, Output extends DescMessage> = DescMethod & {
  input: Input;
  output: Output;
};

export const pathOf = ({ parent, name }: DescMethod): string => `/${parent.typeName}/${name}`;

export function encoderOf<Schema extends DescMessage>(schema: Schema): (message: MessageInitShape<Schema>) => Buffer {
  return (message) => Buffer.from(toBinary(schema, create(schema, message)));
}

/** Its maps have no prototype, since a plain object would swallow the key `__proto__`. */
export function decoderOf<Schema extends DescMessage>(schema: Schema): (bytes: Buffer) => MessageShape<Schema> {
  return (bytes) => {
    const maps = schema.fields.filter(({ fieldKind }) => fieldKind === 'map');
    const empty = Object.fromEntries(maps.map(({ localName }) => [localName, Object.create(null) as object]));
    return mergeFromBinary(schema, Object.assign(create(schema), empty), bytes);
  };
}
